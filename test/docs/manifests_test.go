package docs

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr/testr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/notify"
	"agentrun.dev/agentrun/test/expect"
)

var hereDocument = regexp.MustCompile(`(?s)<<'?END'?\n(.*?)\nEND`)

// judge gives each kind of YAML to what would read it.
type judge struct {
	cluster client.Client
	kubectl string
}

func newJudge(t *testing.T) judge {
	environment := &envtest.Environment{
		CRDDirectoryPaths: []string{root + "/config/crd"}, ErrorIfCRDPathMissing: true, UseExistingCluster: new(false),
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute, CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
	}
	config, err := environment.Start()
	t.Cleanup(func() { _ = environment.Stop() })
	if err != nil {
		t.Fatalf("starting an API server (make test provides KUBEBUILDER_ASSETS): %v", err)
	}
	cluster, err := client.New(config, client.Options{DryRun: new(true), FieldValidation: metav1.FieldValidationStrict})
	expect.NoError(t, err)
	return judge{cluster, environment.ControlPlane.KubectlPath}
}

func TestEveryManifestIsAccepted(t *testing.T) {
	j := newJudge(t)
	if j.accepts(t, "prompt: go\nnoSuchField: {}") == nil {
		t.Fatal("an unknown field is accepted")
	}
	for path, page := range readPages(t) {
		texts := page.blocks["yaml"]
		for _, match := range hereDocument.FindAllStringSubmatch(strings.Join(page.blocks["sh"], ""), -1) {
			texts = append(texts, match[1])
		}
		for _, text := range texts {
			for document := range strings.SplitSeq(text, "\n---\n") {
				if err := j.accepts(t, document); err != nil {
					t.Errorf("%s: %v, in:\n%s", path, err, document)
				}
			}
		}
	}
}

// accepts takes a whole object, a part of a run, a kustomization or a list of receivers.
func (j judge) accepts(t *testing.T, document string) error {
	var fields map[string]any
	if err := yaml.UnmarshalStrict([]byte(document), &fields); err != nil {
		return err
	}
	_, listsResources := fields["resources"].([]any)
	receivers, listsReceivers := fields["receivers"].([]any)
	object := &unstructured.Unstructured{Object: fields}
	switch {
	case listsResources:
		return j.kustomize(t, document)
	case listsReceivers:
		return readReceivers(t, document, len(receivers))
	case object.GetKind() == "":
		if fields["spec"] == nil {
			object.Object = map[string]any{"spec": fields}
		}
		object.SetGroupVersionKind(v1.RunKind)
		object.SetName("part")
	}
	object.SetNamespace(metav1.NamespaceDefault)
	return j.cluster.Create(t.Context(), object)
}

// kustomize builds an overlay that stands beside config/.
func (j judge) kustomize(t *testing.T, document string) error {
	overlay := filepath.Join(t.TempDir(), "overlay")
	expect.NoError(t, errors.Join(
		os.CopyFS(filepath.Join(overlay, "../config"), os.DirFS(root+"/config")),
		os.Mkdir(overlay, 0o700),
		os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte(document), 0o600)))
	if output, err := exec.CommandContext(t.Context(), j.kubectl, "kustomize", overlay).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func readReceivers(t *testing.T, document string, count int) error {
	folder := t.TempDir()
	document = strings.ReplaceAll(document, "whsec_...", "whsec_"+strings.Repeat("made", 11))
	expect.NoError(t, os.WriteFile(filepath.Join(folder, "receivers.yaml"), []byte(document), 0o600))
	if read := len(notify.ReadReceivers(folder, testr.New(t)).Routes()); read != count {
		return fmt.Errorf("the manager reads %d of %d receivers", read, count)
	}
	return nil
}
