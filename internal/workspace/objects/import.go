package objects

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"

	"agentrun.dev/agentrun/internal/workspace/layout"
)

// Commit is an imported state of the files.
type Commit struct{ ID, Tree string }

// Import builds one commit. A failure to write to git is reported at its end.
type Import struct {
	stream *bufio.Writer
}

// Import makes a commit of a tree as changed by edit. Tree and parent may be empty.
func (s *Store) Import(ctx context.Context, parent, tree string, edit func(*Import) error) (Commit, error) {
	// Deltas are left to Pack, which knows what they may be based on.
	git, err := s.git.Start(ctx, "fast-import", "--quiet", "--force", "--done", "--depth=0")
	if err != nil {
		return Commit{}, err
	}
	i := &Import{stream: bufio.NewWriterSize(git.Stdin, 32<<10)}
	// The random message makes each pack a new blob, even of files that were stored before. The
	// manager may be deleting that older blob at this moment.
	message := rand.Text()
	i.command(fmt.Sprintf("commit %s\nmark :1\ncommitter agentrun <> 0 +0000\ndata %d\n%s", ref, len(message), message))
	if parent != "" {
		i.command("from " + parent)
	}
	i.command("deleteall")
	if tree != "" {
		i.command("M 040000 " + tree + ` ""`)
	}
	if err := edit(i); err != nil {
		// If git has died, that is the cause. Else it now fails for want of "done".
		if died := i.stream.Flush() != nil; died {
			return Commit{}, cmp.Or(git.Wait(ctx), err)
		}
		_ = git.Wait(ctx)
		return Commit{}, err
	}
	i.command("\nget-mark :1\nls :1 \"\"\ndone")
	var commit Commit
	if err = i.stream.Flush(); err == nil {
		_, err = fmt.Fscanf(bufio.NewReader(git.Stdout), "%s\n040000 tree %s", &commit.ID, &commit.Tree)
	}
	return commit, cmp.Or(git.Wait(ctx), err)
}

// Put stores size bytes as a node's content. If there are fewer, it returns
// io.EOF, and the node must be put again or removed.
func (i *Import) Put(node layout.Node, size int64, content io.Reader) error {
	mode, path := node.Blob()
	i.command(fmt.Sprintf("M %s inline %s\ndata %d", mode, quote(path), size))
	written, err := io.CopyN(i.stream, content, size)
	// Git expects the size that it was promised.
	for range size - written {
		_ = i.stream.WriteByte(0)
	}
	i.command("")
	return err
}

// Remove drops a node's own blob.
func (i *Import) Remove(node layout.Node) {
	_, path := node.Blob()
	i.command("D " + quote(path))
}

// RemoveAll drops a directory with all that it holds.
func (i *Import) RemoveAll(dir string) { i.command("D " + quote(layout.Escape(dir))) }

func (i *Import) command(line string) { _, _ = i.stream.WriteString(line + "\n") }

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quote(path string) string { return `"` + quoter.Replace(path) + `"` }
