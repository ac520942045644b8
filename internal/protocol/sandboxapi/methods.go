//go:build unix

// Package sandboxapi is what a worker and its sandbox say to each other. The worker
// holds the run's credentials. The sandbox, in the agent's container, holds the files
// and runs the programs.
//
// The agent may have taken the sandbox over. So no request to it holds a credential,
// and the worker bounds and checks all that comes back.
package sandboxapi

import (
	"time"

	"agentrun.dev/agentrun/internal/system/process"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// What the worker asks of the sandbox.
var (
	// Describe says what the sandbox's image offers by now.
	Describe = Method[None, Description]{"describe"}
	// Prepare fills the workspace. It comes before the other calls on files.
	Prepare = Method[PrepareRequest, Prepared]{"prepare"}
	// CatchUp follows a warm Prepare and its install, once the pod has a run. It says why the files are of no use to that run, if they are not.
	CatchUp = Method[CatchUpRequest, string]{"catch-up"}
	// Checkpoint stores the workspace.
	Checkpoint = Method[None, Stored]{"checkpoint"}
	// CheckpointClone does so right after the repositories were cloned.
	CheckpointClone = Method[None, Stored]{"checkpoint-clone"}
	// HashKeyFiles hashes the workspace's files that match some patterns.
	HashKeyFiles = Method[[]string, string]{"hash-key-files"}
	// BeginInstall comes before the install commands.
	BeginInstall = Method[None, None]{"begin-install"}
	// EndInstall stores what they made, under a recipe.
	EndInstall = Method[string, Installed]{"end-install"}
	// RestoreInstall stands in for all three. It returns false, with nothing changed, unless RecipeHolds.
	RestoreInstall = Method[RestoreInstallRequest, bool]{"restore-install"}
	// RestoreOverlay follows set-up. It puts back the agent's changes to ignored paths and to its
	// home, apart from the given paths there.
	RestoreOverlay = Method[[]string, RestoredOverlay]{"restore-overlay"}
	// SaveOverlay stores those changes, as part of the next Checkpoint.
	SaveOverlay = Method[None, None]{"save-overlay"}
	// Merge brings a child's changes into the workspace.
	Merge = Method[MergeRequest, Merged]{"merge"}
	// Exec runs a program on the call's streams. Callers use Peer.Run.
	Exec = Method[ExecRequest, process.Result]{"exec"}
	// CallTool runs the shell or a file tool. Its error is for the model to read.
	CallTool = Method[ToolCall, ToolResult]{"call-tool"}
	// ReadText returns the start of a file, masked.
	ReadText = Method[ReadTextRequest, Text]{"read-text"}
	// WriteHomeFile writes the call's input to a path under the home folder.
	WriteHomeFile = Method[string, None]{"write-home-file"}
	// SaveSession stores the files in which an ACP agent keeps its session.
	SaveSession = Method[Session, Stored]{"save-session"}
	// RestoreSession puts those files back.
	RestoreSession = Method[Session, None]{"restore-session"}
	// PlaceSession writes the call's input as one of those files.
	PlaceSession = Method[Session, None]{"place-session"}
	// Log copies the call's input to the container's log, where kubectl logs looks.
	Log = Method[None, None]{"log"}
)

// What the sandbox asks of the worker.
var (
	// ReportStep tells of a step of Prepare, while that call lasts.
	ReportStep = Method[Step, None]{"report-step"}
	// RecipeHolds says, during RestoreInstall, whether this pod's install has the given recipe.
	RecipeHolds = Method[string, bool]{"recipe-holds"}
	// PutBlob stores the call's input, which has the given size, and returns its id.
	PutBlob = Method[int64, string]{"put-blob"}
	// GetBlob writes the blob with the given id to the call's output.
	GetBlob = Method[string, None]{"get-blob"}
)

// None is an empty request or result.
type None struct{}

// Description is what a sandbox says of itself.
type Description struct {
	Home string
	// Program is the path of agentrun.
	Program string
	HasBash bool
	// NoProxy lists the hosts that programs reach without a proxy.
	NoProxy string
}

// PrepareRequest says how to fill the workspace.
type PrepareRequest struct {
	Config  Proto[*pb.WorkspaceConfig]
	Handoff Proto[*pb.Handoff]
	// Checkpoint is restored. If it is empty, the repositories are cloned.
	Checkpoint string
	// SharedClone is the checkpoint of another run's fresh clone, which stands in for cloning.
	SharedClone string
	// Warm says that CatchUp will follow.
	Warm bool
}

// CatchUpRequest describes the run that has taken a warm pod.
type CatchUpRequest struct {
	RunName string
	Config  Proto[*pb.WorkspaceConfig]
	// Checkpoint takes the place of the clones. If it is empty, they are brought up to date.
	Checkpoint string
}

// Installed is what the install commands made.
type Installed struct {
	Install Proto[*pb.Install]
	// NotShared says why other runs cannot use it, if they cannot.
	NotShared string
}

// RestoredOverlay says what the agent finds of what it had made.
type RestoredOverlay struct {
	// InPlace says that the sandbox is the user's machine, where nothing was lost or had to be put back.
	InPlace bool
	// Missing is what was not kept, in words for the agent.
	Missing []string
}

// RestoreInstallRequest names the outcome of an install.
type RestoreInstallRequest struct {
	Install Proto[*pb.Install]
	// OnClone says that the workspace is a fresh clone, and not a checkpoint.
	OnClone bool
}

// Prepared describes a workspace that is filled.
type Prepared struct {
	// SnapshotDir is where the checkout of a handoff is, if there is one.
	SnapshotDir string
	// Install is the outcome of an install that the checkpoint builds on, or nil.
	Install Proto[*pb.Install]
	// Unusable says why SharedClone could not be used. The workspace is then still empty.
	Unusable string
}

// Step is the beginning or the end of a part of Prepare, such as one clone.
type Step struct {
	Description string
	Done        bool
	Output      string
	Failed      bool
}

// Stored names a checkpoint.
type Stored struct {
	// ID is empty while there never was a file.
	ID string
	// Warnings tell, once each, of what checkpoints cannot keep as it is.
	Warnings []string
	// Excess is set while the workspace is over its limit. It says what is not stored, and what to do.
	Excess string
}

// MergeRequest names the two checkpoints between which a child made its changes.
type MergeRequest struct{ Child, Base, Theirs string }

// Merged says what a merge did.
type Merged struct {
	// Report is written for the agent.
	Report     string
	Conflicted bool
}

// ExecRequest is a program to run in the workspace. What it prints is masked.
type ExecRequest struct {
	Args []string
	// Env is added to the sandbox's own environment.
	Env      []string
	Timeout  time.Duration
	EndGroup bool
	// HasInput gives the program the call's input, and HasStderr a stream for its errors.
	HasInput, HasStderr bool
	// Protocol leaves standard output unmasked, since a mask would break its messages.
	Protocol bool
}

// ToolCall is a model's call of one of tools.Machine.
type ToolCall struct{ Name, Arguments string }

// ToolResult is for the model to read, or to look at.
type ToolResult struct {
	Text  string
	Image []byte
}

// ReadTextRequest names a file, and how many bytes to read of it.
type ReadTextRequest struct {
	Path  string
	Limit int
}

// Text is the start of a file.
type Text struct {
	Text string
	// Whole says that the file has no more.
	Whole bool
}

// Session names an ACP agent's session files.
type Session struct {
	// Paths are the files and folders under the home folder that hold sessions.
	Paths    []string
	MaxBytes int64
	// Checkpoint is the one to restore, and File the one to place.
	Checkpoint, File string
}
