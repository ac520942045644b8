package agentrun_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (r *run) keepPodFor(span time.Duration) *run {
	r.AgentRun = r.DeepCopy()
	metav1.SetMetaDataAnnotation(&r.ObjectMeta, v1.KeepPodAnnotation, r.w.now.Add(span).Format(time.RFC3339))
	r.w.react()
	return r
}

func TestKeepingAPod(t *testing.T) {
	rules{
		"a done run gets a pod and no turn, and its idle timer runs once the request lapses": func(w *world) {
			r := w.working().finish("done").leave().keepPodFor(time.Minute).boot().is(v1.PhaseSuccess, v1.ReasonTaskFinished)
			equal(w, "which pods skip", r.skips, []bool{false, true})
			equal(w, "the mode", r.mode(), pb.RunState_MODE_WAIT)
			w.pass(time.Minute)
			equal(w, "the mode", r.mode(), pb.RunState_MODE_IDLE)
		},
		"a hibernated run gets a pod, and hibernates again afterwards": func(w *world) {
			r := w.working(waits(v1.WaitSettings{HibernateAfterSeconds: new(int32(0))})).wait().hibernate().keepPodFor(time.Minute).boot()
			equal(w, "the mode", r.mode(), pb.RunState_MODE_WAIT)
			w.pass(time.Minute)
			equal(w, "the mode", r.mode(), pb.RunState_MODE_HIBERNATE)
		},
		"a pod that fails in set-up leaves the run as it was, and is not made again": func(w *world) {
			r := w.working().finish("done").leave().keepPodFor(time.Minute)
			r.report(&pb.ReportRequest{Event: &pb.ReportRequest_Failure{Failure: &pb.Failure{Message: "no network"}}}).is(v1.PhaseSuccess)
			equal(w, "the execution", r.Status.Execution.Number, 2)
			equal(w, "its loss", r.Status.Execution.Loss, "no network")
		},
		"a pod that has not started by the end of the request is given up": func(w *world) {
			r := w.working().finish("done").leave().keepPodFor(time.Minute)
			w.pass(time.Minute)
			equal(w, "the execution", r.Status.Execution.State, v1.ExecutionEnded)
		},
		"a TTL waits for the request": func(w *world) {
			w.working(ttl(10)).finish("done").keepPodFor(time.Minute)
			w.pass(50 * time.Second)
			equal(w, "whether the run exists", w.Run("p") != nil, true)
			w.pass(time.Minute)
			equal(w, "the run", w.Run("p"), nil)
		},
		"neither a cancelled run nor a request for years gets a pod": func(w *world) {
			equal(w, "the execution", w.working().edit(cancels(v1.CancelSelf)).keepPodFor(time.Minute).Status.Execution.Number, 1)
			equal(w, "the execution", w.create("q").boot().finish("done").leave().keepPodFor(10_000*time.Hour).Status.Execution.Number, 1)
		},
	}.check(t)
}
