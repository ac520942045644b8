package agentrun

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	v1 "agentrun.dev/agentrun/api/v1"
)

// A field that is added to the settings, or to an object in them, and not merged fails here.
func TestEveryFieldOfTheSettingsSurvivesAMerge(t *testing.T) {
	var full v1.Settings
	randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(text *string, _ randfill.Continue) { *text = "x" },
		func(policy *v1.WorkerLossPolicy, _ randfill.Continue) { *policy = v1.WorkerLossEnd },
		func(flag *bool, _ randfill.Continue) { *flag = true },
		func(raw *runtime.RawExtension, _ randfill.Continue) { raw.Raw = []byte("{}") },
	).Fill(&full)

	// Its objects are there and empty, so that they are merged by field.
	hollow := v1.Settings{}
	for _, value := range reflect.ValueOf(&hollow).Elem().Fields() {
		if value.Kind() == reflect.Pointer && value.Type().Elem().Kind() == reflect.Struct {
			value.Set(reflect.New(value.Type().Elem()))
		}
	}
	hollow.Agent, hollow.Model, hollow.PodTemplate = nil, nil, nil

	for side, layers := range map[string][2]v1.Settings{"below": {full, hollow}, "above": {hollow, full}} {
		merged, err := mergeSettings(layers[0], layers[1])
		if err != nil {
			t.Fatal(err)
		}
		for field, want := range reflect.ValueOf(full).Fields() {
			if want.IsZero() || !equality.Semantic.DeepEqual(reflect.ValueOf(merged).FieldByName(field.Name).Interface(), want.Interface()) {
				t.Errorf("%s is not taken whole from the layer %s", field.Name, side)
			}
		}
	}
}
