package agentrun

import (
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Node is a run in its tree.
type Node struct {
	Run      *v1.AgentRun
	Parent   *Node
	Children []*Node
	// Messages are the run's unsettled AgentMessages. The rules need them for the
	// nodes that MessageReaders yields.
	Messages []*v1.AgentMessage
	// InCycle is set if the run would be its own ancestor. It then has no Parent.
	InCycle bool
}

// Namespace looks up the runs of one namespace.
type Namespace interface {
	// Run returns nil if there is none of that name.
	Run(name string) *v1.AgentRun
	// WithParent yields the runs whose spec.parent is name.
	WithParent(name string) iter.Seq[*v1.AgentRun]
}

// Family builds the whole tree that run belongs to, and returns run's node.
func Family(runs Namespace, run *v1.AgentRun) *Node {
	node := &Node{Run: run, InCycle: inCycle(runs, run)}
	node.addDescendants(runs, nil)
	for below := node; ; below = below.Parent {
		parent := ParentOf(runs, below.Run)
		if parent == nil {
			return node
		}
		below.Parent = &Node{Run: parent}
		below.Parent.addDescendants(runs, below)
	}
}

func (n *Node) addDescendants(runs Namespace, known *Node) {
	for run := range runs.WithParent(n.Run.Name) {
		if known != nil && run.Name == known.Run.Name {
			continue
		}
		if accepts(run, n.Run) && !inCycle(runs, run) {
			child := &Node{Run: run, Parent: n}
			child.addDescendants(runs, nil)
			n.Children = append(n.Children, child)
		}
	}
	if known != nil {
		n.Children = append(n.Children, known)
	}
}

// ParentOf returns run's parent, or nil if it has none, or none that counts.
func ParentOf(runs Namespace, run *v1.AgentRun) *v1.AgentRun {
	if inCycle(runs, run) {
		return nil
	}
	return namedParent(runs, run)
}

func namedParent(runs Namespace, run *v1.AgentRun) *v1.AgentRun {
	if parent := runs.Run(run.Spec.Parent); parent != nil && accepts(run, parent) {
		return parent
	}
	return nil
}

// accepts keeps a child of a deleted run from joining a new run of the same name.
func accepts(child, parent *v1.AgentRun) bool {
	if AwaitsRestore(child) {
		return false
	}
	if startedUnder := child.Status.Ledger.ParentUID; startedUnder != "" {
		return startedUnder == ID(parent) && !AwaitsRestore(parent)
	}
	owner := OwningRun(child)
	return owner == "" || owner == parent.UID
}

// OwningRun returns the UID of the AgentRun that owns object, if one does.
func OwningRun(object metav1.Object) types.UID {
	for _, owner := range object.GetOwnerReferences() {
		if owner.Kind == v1.RunKind.Kind && owner.APIVersion == runAPIVersion {
			return owner.UID
		}
	}
	return ""
}

var runAPIVersion = v1.GroupVersion.String()

func inCycle(runs Namespace, run *v1.AgentRun) bool {
	var seen []string
	// A run starts only after its parent has. In a cycle each would wait for the next,
	// so the walk can stop at the first run that has started.
	for at := run; at != nil && !started(at); at = namedParent(runs, at) {
		if slices.Contains(seen, at.Name) {
			return at.Name == run.Name
		}
		seen = append(seen, at.Name)
	}
	return false
}

// Lineage yields n and then its ancestors, up to the root.
func (n *Node) Lineage() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for at := n; at != nil; at = at.Parent {
			if !yield(at) {
				return
			}
		}
	}
}

// Subtree yields n and all its descendants.
func (n *Node) Subtree() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, child := range n.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// Find returns the run of that name among n and its descendants, or nil.
func (n *Node) Find(name string) *v1.AgentRun {
	for node := range n.Subtree() {
		if node.Run.Name == name {
			return node.Run
		}
	}
	return nil
}

// Root returns the top of n's tree.
func (n *Node) Root() *Node {
	for n.Parent != nil {
		n = n.Parent
	}
	return n
}

func (n *Node) depth() int64 {
	if n.Parent == nil {
		return 0
	}
	return n.Parent.depth() + 1
}

func (n *Node) childrenByName() map[string]*Node {
	byName := make(map[string]*Node, len(n.Children))
	for _, child := range n.Children {
		byName[child.Run.Name] = child
	}
	return byName
}

// entry returns what n's parent knows of n, with its position, or nil.
func (n *Node) entry() (*v1.Child, int) {
	if n.Parent == nil {
		return nil, 0
	}
	siblings := n.Parent.Run.Status.Children
	for i := range siblings {
		if describes(siblings[i], n.Run) {
			return &siblings[i], i
		}
	}
	return nil, 0
}

func describes(entry v1.Child, run *v1.AgentRun) bool {
	return entry.Name == run.Name && (entry.UID == "" || entry.UID == ID(run))
}

// TreeUID is the UID under which the files of run's tree are stored.
func TreeUID(run *v1.AgentRun) types.UID {
	if root := run.Status.Ledger.RootUID; root != "" {
		return root
	}
	return ID(run)
}
