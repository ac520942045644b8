package initialize

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
)

// part is one field of one object. The rest of an object that exists is left alone.
type part struct {
	// blank has only its name.
	blank client.Object
	what  string
	// set fills the field in, and reports whether that replaced another value.
	set func(client.Object) (replaced bool)
}

func secretPart(blank *corev1.Secret, values map[string]string) part {
	return part{blank, "another key in the Secret " + blank.Name, func(object client.Object) (replaced bool) {
		secret := object.(*corev1.Secret)
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		for key, value := range values {
			old, had := secret.Data[key]
			secret.Data[key], replaced = []byte(value), replaced || had && string(old) != value
		}
		return replaced
	}}
}

func modelPart(blank *v1.AgentTemplate, model *v1.Model) part {
	return part{blank, "another model in the AgentTemplate " + blank.Name, func(object client.Object) bool {
		template := object.(*v1.AgentTemplate)
		old := template.Spec.Model
		template.Spec.Model = model.DeepCopy()
		return old != nil && !reflect.DeepEqual(old, model)
	}}
}

// apply tries every part before it stores any, so that a refusal leaves nothing half made.
func (i *initializer) apply(ctx context.Context, parts []part) error {
	if *i.dryRun == output.DryRunNone {
		for _, part := range parts {
			if _, _, err := i.store(ctx, output.DryRunServer, part); err != nil {
				return err
			}
		}
	}
	for _, part := range parts {
		object, result, err := i.store(ctx, *i.dryRun, part)
		if err != nil {
			return err
		}
		if _, isSecret := object.(*corev1.Secret); isSecret && i.format.Name() != "" && i.format.Name() != "name" {
			output.Note(i.ErrOut, "The Secret %s is not printed, since it holds the key.", object.GetName())
			continue
		}
		if err := i.format.Report(i.Out, object, i.dryRun.Describe(string(result))); err != nil {
			return err
		}
	}
	return nil
}

func (i *initializer) store(ctx context.Context, dryRun output.DryRun, part part) (client.Object, controllerutil.OperationResult, error) {
	object, result := part.blank.DeepCopyObject().(client.Object), controllerutil.OperationResultCreated
	if dryRun == output.DryRunClient {
		part.set(object)
	}
	err := dryRun.Write(i.Session, func(cluster client.Client) (err error) {
		result, err = controllerutil.CreateOrUpdate(ctx, cluster, object, func() error {
			if part.set(object) && !i.overwrite {
				return fmt.Errorf("the namespace %s has %s: --overwrite replaces it", object.GetNamespace(), part.what)
			}
			return nil
		})
		return err
	})
	return object, result, err
}
