package gateway_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/memcluster"
)

func TestAGuessAtTheImageFindsAnInstallButMakesNone(t *testing.T) {
	b := newBench(t, memcluster.New(t))
	settingUp := func(run string) *worker {
		b.Start(run, v1.AgentRunSpec{Prompt: "go", Settings: v1.Settings{Image: "example.com/guessed:latest"}})
		b.manager.Settle()
		return b.caller(b.Credentials(b.Pod(run), workerpod.TokenAudience))
	}
	kubeletSays := func(run, digest string) {
		pod := b.Pod(run)
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: workerpod.AgentContainer, ImageID: digest, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		}}
		b.must(b.Status().Update(t.Context(), pod))
	}
	find := func(w *worker, fresh bool, want pb.FindPreparedResponse_State) *pb.FindPreparedResponse {
		t.Helper()
		found, err := call(b, w.FindPrepared, &pb.FindPreparedRequest{Kind: pb.FindPreparedRequest_KIND_INSTALL, Fresh: fresh})
		b.must(err)
		b.require(found.GetState() == want, found)
		return found
	}
	const askAgain = pb.FindPreparedResponse_STATE_UNSPECIFIED

	first, second := settingUp("first"), settingUp("second")
	kubeletSays("first", "sha256:old")
	find(first, false, pb.FindPreparedResponse_STATE_ALONE)
	find(second, true, askAgain)

	built := find(first, true, pb.FindPreparedResponse_STATE_BUILD)
	blob, err := first.putBlob([]byte("what install made"))
	b.must(err)
	_, err = call(b, first.SharePrepared, &pb.SharePreparedRequest{Id: built.GetId(), Prepared: &pb.Prepared{Layer: &pb.Overlay_Layer{Blob: blob}}})
	b.must(err)
	guessed := find(second, true, pb.FindPreparedResponse_STATE_READY)
	b.require(guessed.GetRecipe() == built.GetRecipe(), guessed)
	// A worker confirms a recipe with this question, which a guess must not answer.
	unconfirmed := find(second, false, askAgain)
	b.require(unconfirmed.GetRecipe() == "", unconfirmed)

	kubeletSays("second", "sha256:new")
	own := find(second, true, pb.FindPreparedResponse_STATE_BUILD)
	b.require(own.GetRecipe() != built.GetRecipe(), own)
}
