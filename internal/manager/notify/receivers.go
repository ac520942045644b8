package notify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/go-logr/logr"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/metrics"
)

const (
	// FileName is the file, and so the key of the Secret, that lists the receivers.
	FileName = "receivers.yaml"
	// settleTime lets a change in several steps end before the file is read.
	settleTime = 200 * time.Millisecond
)

// Receivers follows the administrator's file. Every replica needs it, since any may end a run.
type Receivers struct {
	folder  string
	log     logr.Logger
	current atomic.Pointer[config]
}

// config is one version of the file.
type config struct {
	receivers []receiver
	routes    []agentrun.Route
	// unknown is set until the file has been read without a fault.
	unknown bool
	// replaced is closed once there is a later version.
	replaced chan struct{}
}

// ReadReceivers reads the file in a folder, if one is given. A fault in it is logged, and stops nothing.
func ReadReceivers(folder string, log logr.Logger) *Receivers {
	r := &Receivers{folder: folder, log: log}
	if folder == "" {
		r.current.Store(&config{})
		return r
	}
	r.current.Store(&config{
		routes:   []agentrun.Route{{Receiver: agentrun.UnknownReceivers, ChildEndings: true}},
		unknown:  true,
		replaced: make(chan struct{}),
	})
	r.reload()
	return r
}

// Routes returns who gets which notifications now.
func (r *Receivers) Routes() []agentrun.Route { return r.current.Load().routes }

// NeedLeaderElection tells the manager to start this on every replica.
func (*Receivers) NeedLeaderElection() bool { return false }

// Start reads the file again whenever the folder changes, until ctx ends.
func (r *Receivers) Start(ctx context.Context) error {
	if r.folder == "" {
		return nil
	}
	// The kubelet swaps a link beside the file, so a watch on the file itself would miss it.
	var changes <-chan fsnotify.Event
	var overflows <-chan error
	var look <-chan time.Time
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		defer watcher.Close()
		changes, overflows, err = watcher.Events, watcher.Errors, watcher.Add(r.folder)
	}
	if err != nil {
		r.log.Error(err, "Cannot watch the receivers of notifications, so they are read once a minute")
		look = time.Tick(time.Minute)
	}
	settled := time.NewTimer(0)
	for {
		select {
		case <-changes:
			settled.Reset(settleTime)
		case <-overflows:
			settled.Reset(settleTime)
		case <-look:
			r.reload()
		case <-settled.C:
			r.reload()
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *Receivers) reload() {
	receivers, err := readFolder(r.folder)
	metrics.SetNotificationConfigValid(err == nil)
	if err != nil {
		r.log.Error(err, "The receivers of notifications are misconfigured. The last valid ones stay, and without any, notifications are kept", "file", FileName)
		return
	}
	next := &config{receivers: receivers, replaced: make(chan struct{})}
	var names []string
	for _, receiver := range receivers {
		next.routes, names = append(next.routes, receiver.route), append(names, receiver.route.Receiver)
		metrics.AddReceiver(receiver.route.Receiver)
	}
	close(r.current.Swap(next).replaced)
	r.log.Info("Read the receivers of notifications", "receivers", names)
}

func readFolder(folder string) ([]receiver, error) {
	text, err := os.ReadFile(filepath.Join(folder, FileName))
	if err == nil {
		return parseReceivers(text)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// An optional Secret that does not exist leaves only the kubelet's hidden entries.
	entries, err := os.ReadDir(folder)
	if i := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() != FileName && !strings.HasPrefix(entry.Name(), ".") }); i >= 0 {
		return nil, fmt.Errorf("there is a file %s, but it must be called %s", entries[i].Name(), FileName)
	}
	return nil, err
}

func (c *config) receiver(name string) *receiver {
	if i := slices.IndexFunc(c.receivers, func(r receiver) bool { return r.route.Receiver == name }); i >= 0 {
		return &c.receivers[i]
	}
	return nil
}
