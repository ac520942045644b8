package dashboard

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/steer"
	"agentrun.dev/agentrun/internal/plugin/viewer"
)

// startPage is the form that starts a run.
type startPage struct {
	scope
	Templates *watched[*v1.AgentTemplate]
}

func newStartPage(v *visit) page {
	templates := watch(v, follow.Templates(v.Cluster, client.InNamespace(v.Namespace)))
	// offered is the namespace of an address that names none. It stays, whichever others come and go.
	var offered string
	return func(time.Time) content {
		namespaces := namespacesOf(templates.Items)
		if offered == "" && len(namespaces) > 0 {
			offered = namespaces[0]
		}
		p := startPage{scope: v.scopeAmong(namespaces, offered)}
		p.Templates = templates.within(p.Namespace)
		return content{Title: "New run", Section: "new", Body: render("start", p)}
	}
}

func (d *Dashboard) startRun(ctx context.Context, form submission) (outcome, error) {
	run := &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: form.PathValue("namespace"), Name: strings.TrimSpace(form.PostFormValue("name"))},
		Spec:       v1.AgentRunSpec{Prompt: form.text, TemplateName: strings.TrimSpace(form.PostFormValue("template"))},
	}
	switch {
	case d.Namespace != "" && run.Namespace != d.Namespace:
		return outcome{}, errors.New("this dashboard shows only the namespace " + d.Namespace)
	case form.text == "":
		return outcome{}, errors.New("the prompt is empty")
	case run.Name == "":
		run.GenerateName = steer.NamePrefix(form.text)
	}
	files, err := readFiles(form)
	if err == nil && len(files) > 0 {
		err = d.gateway.use(ctx, func(gateway *viewer.Client) (err error) {
			run.Spec.Files, err = gateway.Attach(ctx, run.Namespace, files)
			return err
		})
	}
	if err != nil {
		return outcome{}, fmt.Errorf("the run was not started: %w", err)
	}
	return d.create(ctx, run, form)
}

func readFiles(form submission) (files []viewer.File, err error) {
	if form.MultipartForm == nil {
		return nil, nil
	}
	for _, part := range form.MultipartForm.File["files"] {
		content, err := part.Open()
		if err != nil {
			return nil, err
		}
		file, err := viewer.ReadFile(part.Filename, content)
		if err := errors.Join(err, content.Close()); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, viewer.CheckFiles(files)
}

// create marks a run with the form's key, and names it after that, so that a repeated attempt finds the first one's run.
func (d *Dashboard) create(ctx context.Context, run *v1.AgentRun, form submission) (outcome, error) {
	const attemptAnnotation = "agentrun.dev/attempt"
	if form.key != "" {
		metav1.SetMetaDataAnnotation(&run.ObjectMeta, attemptAnnotation, form.key)
		if run.Name == "" {
			hash := sha256.Sum256([]byte(form.key))
			run.Name, run.GenerateName = fmt.Sprintf("%s%x", run.GenerateName, hash[:3]), ""
		}
	}
	ctx, cancel := context.WithTimeout(ctx, steer.Patience)
	defer cancel()
	err := d.Cluster.Create(ctx, run)
	var stored v1.AgentRun
	if apierrors.IsAlreadyExists(err) && form.key != "" && d.Cluster.Get(ctx, client.ObjectKeyFromObject(run), &stored) == nil && stored.Annotations[attemptAnnotation] == form.key {
		err = nil
	}
	switch {
	case err == nil:
		return outcome{text: "started " + run.Name, next: RunPath(run.Namespace, run.Name)}, nil
	case steer.IsRefusal(err):
		return outcome{}, fmt.Errorf("the run was not started: %w", err)
	}
	return outcome{}, fmt.Errorf("%w: %w", steer.ErrNoAnswer, err)
}
