package memcluster

import (
	"cmp"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/controllers"
)

type objectKey struct {
	kind reflect.Type
	client.ObjectKey
}

func keyOf(object client.Object) objectKey {
	return objectKey{reflect.TypeOf(object), client.ObjectKeyFromObject(object)}
}

func clone(object client.Object) client.Object { return object.DeepCopyObject().(client.Object) }

// objects are what the API server, or a cache of it, holds.
type objects map[objectKey]client.Object

func (o objects) apply(c change) {
	if c.object == nil {
		delete(o, c.key)
	} else {
		o[c.key] = c.object
	}
}

func (o objects) get(key client.ObjectKey, into client.Object) error {
	stored := o[objectKey{reflect.TypeOf(into), key}]
	if stored == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(clone(stored)).Elem())
	return nil
}

// list takes a list of bare metadata to be one of runs.
func (o objects) list(into client.ObjectList, options *client.ListOptions) error {
	kind := reflect.PointerTo(reflect.ValueOf(into).Elem().FieldByName("Items").Type().Elem())
	_, bare := into.(*metav1.PartialObjectMetadataList)
	if bare {
		kind = runKind
	}
	var items []runtime.Object
	for key, object := range o {
		if key.kind != kind || key.Namespace != options.Namespace || options.FieldSelector != nil && !options.FieldSelector.Matches(fieldsOf(object)) ||
			options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set(object.GetLabels())) {
			continue
		}
		if object = clone(object); bare {
			object = meta.AsPartialObjectMetadata(object)
		}
		items = append(items, object)
	}
	slices.SortFunc(items, func(a, b runtime.Object) int {
		return cmp.Compare(a.(client.Object).GetName(), b.(client.Object).GetName())
	})
	return meta.SetList(into, items)
}

var indexes = controllers.Indexes()

func fieldsOf(object client.Object) fields.Set {
	set := fields.Set{}
	switch object := object.(type) {
	case *v1.AgentMessage:
		set["status.phase"], set["spec.run"] = string(object.Status.Phase), object.Spec.Run
	case *v1.AgentRun:
		set["status.phase"], set["spec.parent"] = string(object.Status.Phase), object.Spec.Parent
	}
	for _, index := range indexes {
		if reflect.TypeOf(index.Object) == reflect.TypeOf(object) {
			for _, value := range index.Extract(object) {
				set[index.Name] = value
			}
		}
	}
	return set
}
