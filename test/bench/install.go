package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/test/agents"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// project is a repository with something to install.
type project struct {
	// install makes what git ignores, and check fails unless that works.
	install, check string
	// fromNPM gives install Node, and npm's cache in /tmp/npm.
	fromNPM bool
	samples int
}

const (
	npmCI = "npm ci --offline --cache /tmp/npm --no-audit --no-fund --no-update-notifier"
	// npmCheck runs a tool through its link, and loads libraries.
	npmCheck = `node_modules/.bin/tsc --version; node -e 'require("express"); require("webpack")'`
)

var (
	generatedProject = project{
		install: "for d in $(seq 200); do mkdir -p deps/$d; seq 45000 | split -l 450 - deps/$d/f; done",
		check:   "grep -q 45000 deps/200/*", samples: 7,
	}
	// As Base64, the files shrink by only a quarter.
	largeGeneratedProject = project{
		install: "for d in $(seq 500); do mkdir -p deps/$d; head -c 750000 /dev/urandom | base64 -w0 | split -b 10000 - deps/$d/f; done",
		check:   "test -s deps/500/fdv", samples: 3,
	}
	npmProject      = project{install: npmCI, check: npmCheck, fromNPM: true, samples: 7}
	largeNPMProject = project{
		install: npmCI + "; for p in $(seq 9); do mkdir -p deps/$p; cp -a node_modules deps/$p; done",
		check:   "cd deps/9; " + npmCheck, fromNPM: true, samples: 3,
	}
)

// installing is a project as pods reach it.
type installing struct {
	*bench
	project
	scratch, image string
	workspace      *v1.Workspace
	installs       atomic.Int64
}

func (p project) serve(ctx context.Context, b *bench) (s *installing, err error) {
	s = &installing{bench: b, project: p}
	s.scratch, s.workspace, err = b.serveRepository(ctx, fmt.Sprintf(`cp %s/* .; printf 'deps\nnode_modules\n' >.gitignore`,
		process.ShellQuote(harness.InRepository("test/bench/testdata/shop"))))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", ":0")
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	server, url := &http.Server{Handler: mux}, "http://"+b.address(listener.Addr())
	go func() { _ = server.Serve(listener) }()
	b.cleanUps = append(b.cleanUps, func(context.Context) error { return server.Close() })

	mux.HandleFunc("/count", func(http.ResponseWriter, *http.Request) { s.installs.Add(1) })
	script := "set -e; curl -fsS " + url + "/count; "
	if p.fromNPM {
		cache, err := harness.TryHack("npm-cache.sh")
		if err != nil {
			return nil, err
		}
		mux.HandleFunc("/npm", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, cache) })
		s.image, script = agents.Image(), script+"mkdir /tmp/npm; curl -fsS "+url+"/npm | tar -x -C /tmp/npm; "
	}
	s.workspace.Install = &v1.Install{Run: []string{script + p.install}, KeyFiles: []string{"package-lock.json"}}
	return s, nil
}

func (s *installing) in(run *v1.AgentRun) *v1.AgentRun {
	run.Spec.Image, run.Spec.Workspace = s.image, s.workspace
	return run
}

// measureStarts times the pods that restore an install, beside tar on the very files that it made.
func (p project) measureStarts(ctx context.Context, b *bench) ([]row, error) {
	s, err := p.serve(ctx, b)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	first, err := b.startWaiting(ctx, s.in(b.newScript("first", "agentrun wait", nil)))
	if err != nil {
		return nil, err
	}
	installed := time.Since(start)
	size, floor, err := s.tarBaseline(ctx, first.Status.Execution.PodName)
	if err := errors.Join(err, b.clear(ctx)); err != nil {
		return nil, err
	}
	const baseline = "pod + 1.5 × tar -x"
	starts, err := compare(row{what: "run created → model request, with " + size, baseline: baseline, target: 1}, scaled(p.samples), afterPod,
		func(i int) (time.Duration, error) { return s.timeStart(ctx, runName(i)) }, floor)
	if err != nil {
		return nil, err
	}
	wake, err := s.hibernate(ctx)
	if err != nil {
		return nil, err
	}
	wakes, err := compare(row{what: "message → model request, hibernated, with the same", baseline: baseline, target: 1}, scaled(p.samples), afterPod, wake, floor)
	return append(append(starts, wakes...),
		figure("the first run, which installs and stores them", "ms", milliseconds(installed)),
		row{what: "installs in all these pods", measured: samples{float64(s.installs.Load())}, target: 1},
	), err
}

// tarBaseline takes a pod's workspace as an archive, and says how large that is.
func (s *installing) tarBaseline(ctx context.Context, podName string) (size string, _ timer, err error) {
	archive, into := filepath.Join(s.scratch, "files.tar"), filepath.Join(s.scratch, "files")
	counted, err := output(exec.CommandContext(ctx, "sh", "-ec",
		`kubectl -n "$1" exec -c agent "$2" -- tar -c --exclude ./.git . >"$0"; tar -tf "$0" | grep -vc /$; wc -c <"$0"`, archive, s.namespace, podName))
	if err != nil {
		return "", nil, err
	}
	var files, bytes, taken int
	if _, err := fmt.Sscan(counted, &files, &bytes); err != nil {
		return "", nil, err
	}
	pod, err := s.podBaseline(ctx)
	return fmt.Sprintf("%d installed files (a tar of %d MB)", files, bytes/1e6), func(int) (time.Duration, error) {
		taken++
		took, err := pod(taken)
		if err := errors.Join(err, os.Mkdir(into, 0o750)); err != nil {
			return 0, err
		}
		start := time.Now()
		_, err = output(exec.CommandContext(ctx, "tar", "-xf", archive, "--no-same-owner", "-C", into))
		took += time.Since(start) * 3 / 2
		return took, errors.Join(err, os.RemoveAll(into))
	}, err
}

func (s *installing) timeStart(ctx context.Context, name string) (time.Duration, error) {
	const passed = "the check has passed"
	run, model := s.newRun(name, modelserver.Steps(harness.Shell("set -e; "+s.check+"; echo "+passed), finishTask))
	start := time.Now()
	if _, err := s.runToSuccess(ctx, s.in(run)); err != nil {
		return 0, err
	}
	requests := model.Requests()
	if printed := requests[1].Last().Text(); !strings.Contains(printed, passed) {
		return 0, fmt.Errorf("what was restored does not work: %s", printed)
	}
	return requests[0].Time.Sub(start), s.clear(ctx)
}

// hibernate starts a run, and returns what wakes it and lets it lose its pod again.
func (s *installing) hibernate(ctx context.Context) (timer, error) {
	run, model := s.newRun("sleeper", always(waitForEvents))
	run.Spec.Wait = &v1.WaitSettings{HibernateAfterSeconds: new(int32(0))}
	asleepAfter := func(turn int) error {
		_, err := s.awaitRun(ctx, run.Name, func(status *v1.AgentRunStatus) bool {
			return waitingAfter(turn)(status) && status.Reason == v1.ReasonHibernated
		})
		if err != nil {
			return err
		}
		return poll(ctx, func() (bool, error) {
			var pods corev1.PodList
			err := s.List(ctx, &pods, client.InNamespace(s.namespace), client.MatchingLabels{v1.RunLabel: run.Name})
			return len(pods.Items) == 0, err
		})
	}
	if err := s.Create(ctx, s.in(run)); err != nil {
		return nil, err
	}
	return func(i int) (time.Duration, error) {
		took, err := s.timeWake(ctx, model)
		return took, errors.Join(err, asleepAfter(i+2))
	}, asleepAfter(1)
}

// measureTrees counts the installs of two trees, in each of which a parent hibernates twice and has six children.
func (p project) measureTrees(ctx context.Context, b *bench) ([]row, error) {
	s, err := p.serve(ctx, b)
	if err != nil {
		return nil, err
	}
	rows := []row{{what: "installs for a tree of 7 runs with two hibernations", target: 1}, {what: "for the next tree", target: 0}}
	for i := range rows {
		root := s.in(b.newScript(runName(i), "("+p.check+`)
			case $AGENTRUN_PARENT/$AGENTRUN_TURN in
			/1) agentrun spawn a go b go c go; agentrun wait --until all_children ;;
			/2) agentrun spawn d go e go f go; agentrun wait --until all_children ;;
			esac`, nil))
		root.Spec.Wait = &v1.WaitSettings{HibernateAfterSeconds: new(int32(0))}
		done, err := b.runToSuccess(ctx, root)
		if err != nil {
			return nil, err
		}
		if status := done.Status; status.TreePhase != v1.PhaseSuccess || len(status.Children) != 6 || status.Execution.Number != 3 {
			return nil, fmt.Errorf("the parent had %d pods, and %s children are done, as %s", status.Execution.Number, status.ChildrenDone, status.TreePhase)
		}
		rows[i].measured = samples{float64(s.installs.Swap(0))}
	}
	return rows, nil
}
