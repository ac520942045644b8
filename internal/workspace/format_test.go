package workspace_test

import (
	"encoding/hex"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var update = flag.Bool("update", false, "write the stored checkpoint in testdata anew")

const fixture = "testdata/checkpoint-v1"

func writeFixture(t *testing.T) {
	parent := start(t)
	parent.sh(`git init -qb main --template= app; cd app; seq 500 >a; git add .; git commit -qm first; cd ..; mkdir -m 700 empty; printf 'base\0' >bin`)
	spawn, child := parent.checkpoint(), parent.next()
	child.sh(`printf 'child\0' >bin; echo 501 >>app/a; ln -s app/a link; echo odd >%odd; chmod 600 %odd; touch run; chmod +x run`)
	parent.sh(`printf 'parent\0' >bin`)
	parent.merge(spawn, child, "bin")
	ids := fmt.Sprintln(parent.checkpoint(), spawn, child.checkpoint())
	must(t, os.RemoveAll(fixture))
	must(t, os.MkdirAll(fixture+"/blobs", 0o755))
	must(t, os.WriteFile(fixture+"/ids", []byte(ids), 0o644))
	for id, data := range parent.blobs.data {
		must(t, os.WriteFile(fixture+"/blobs/"+id, data, 0o644))
	}
}

func TestAStoredCheckpointOpensWhole(t *testing.T) {
	t.Parallel()
	if *update {
		writeFixture(t)
	}
	store := newBlobs()
	files, _ := filepath.Glob(fixture + "/blobs/*")
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		store.add(data)
	}
	text, err := os.ReadFile(fixture + "/ids")
	must(t, err)
	ids := strings.Fields(string(text))

	e := newExecution(t, store, nil).prepare(ids[0])
	e.wantOutput(`stat -c '%A %n' *`, "-rw------- %odd\ndrwxr-xr-x app\n-rw-r--r-- bin\n-rw-r--r-- bin~kid\ndrwx------ empty\nlrwxrwxrwx link\n-rwxr-xr-x run")
	e.wantOutput(`cat bin bin~kid %odd | tr -d '\0'; seq 501 | cmp - link; cd app; git fsck; git log --format=%s; git status -s`, "parentchildodd\nfirst\n M a")
	result, err := e.Merge(t.Context(), "kid", ids[1], ids[2])
	must(t, err)
	wantPhrases(t, result.Report, "the child's is at bin~kid\n")
}

func (b *blobs) manifest(t tester, id string) *pb.CheckpointManifest {
	manifest := &pb.CheckpointManifest{}
	must(t, proto.Unmarshal(b.data[id], manifest))
	return manifest
}

func (b *blobs) addManifest(t tester, manifest *pb.CheckpointManifest) string {
	data, err := proto.Marshal(manifest)
	must(t, err)
	return b.add(data)
}

// wantRefused checks that neither a restore nor a merge takes anything from a checkpoint.
func wantRefused(t *testing.T, store *blobs, id, reason string, phrases ...string) {
	t.Helper()
	e := newExecution(t, store, nil)
	wantReason(t, e.Prepare(t.Context(), id, nil), reason, phrases...)
	_, err := e.Merge(t.Context(), "kid", "", id)
	wantReason(t, err, reason, phrases...)
	e.wantOutput(`ls -A; ls -A ..`, "state\nworkspace")
}

func TestADamagedCheckpointIsRefused(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*blobs, *pb.CheckpointManifest){
		"a missing pack":          func(b *blobs, m *pb.CheckpointManifest) { delete(b.data, m.GetPacks()[0].GetBlob()) },
		"a flipped bit":           func(b *blobs, m *pb.CheckpointManifest) { b.data[m.GetPacks()[1].GetBlob()][40] ^= 1 },
		"a pack cut short":        func(b *blobs, m *pb.CheckpointManifest) { b.data[m.GetPacks()[0].GetBlob()] = []byte("PACK") },
		"a gap in the chain":      func(_ *blobs, m *pb.CheckpointManifest) { m.Packs = m.GetPacks()[1:] },
		"an unknown tree":         func(_ *blobs, m *pb.CheckpointManifest) { m.Tree = strings.Repeat("1", 40) },
		"an option for a tree":    func(_ *blobs, m *pb.CheckpointManifest) { m.Tree = "--help" },
		"a command in a commit":   func(_ *blobs, m *pb.CheckpointManifest) { m.Packs[0].Commit += "\ndone" },
		"a manifest with nothing": func(_ *blobs, m *pb.CheckpointManifest) { m.Reset() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := start(t)
			e.sh(`echo 1 >a`)
			e.checkpoint()
			e.sh(`echo 2 >b`)
			manifest := e.blobs.manifest(t, e.checkpoint())
			damage(e.blobs, manifest)
			wantRefused(t, e.blobs, e.blobs.addManifest(t, manifest), workspace.ReasonDamaged, "damaged checkpoint")
		})
	}
}

func TestACheckpointOfANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	store := newBlobs()
	wantRefused(t, store, store.addManifest(t, &pb.CheckpointManifest{FormatVersion: 3}), workspace.ReasonNewerFormat, "version 3", "upgrade")
}

// forger writes git objects that no worker would.
type forger struct{ *execution }

func newForger(t *testing.T) forger {
	f := forger{start(t)}
	f.sh(`git init -q --bare`)
	return f
}

func (f forger) object(kind, content string) string {
	must(f.t, os.WriteFile(f.dir+"/object", []byte(content), 0o644))
	return f.sh(`git hash-object -w --literally -t ` + kind + ` object`)
}

// tree takes "<mode> <name>" and an id in turns.
func (f forger) tree(entries ...string) string {
	var content []byte
	for i := 0; i < len(entries); i += 2 {
		id, err := hex.DecodeString(entries[i+1])
		must(f.t, err)
		content = fmt.Appendf(content, "%s\x00%s", entries[i], id)
	}
	return f.object("tree", string(content))
}

func (f forger) publish(tree string) string {
	f.sh(`git cat-file --batch-all-objects --batch-check='%(objectname)' | git pack-objects -q --stdout >pack`)
	pack, err := os.ReadFile(f.dir + "/pack")
	must(f.t, err)
	return f.blobs.addManifest(f.t, &pb.CheckpointManifest{
		FormatVersion: 1, Tree: tree, Packs: []*pb.CheckpointManifest_Pack{{Blob: f.blobs.add(pack), Commit: tree}},
	})
}

func TestNoStoredFileLandsOutsideTheWorkspace(t *testing.T) {
	t.Parallel()
	f := newForger(t)
	file, up := f.object("blob", "planted"), f.object("blob", "..")
	dir := f.tree("100644 planted", file)
	for name, entries := range map[string][]string{
		"a directory named ..":               {"40000 ..", dir},
		"the same, escaped":                  {"40000 %%..", dir},
		"a name with slashes":                {"100644 ../planted", file},
		"an absolute name":                   {"100644 " + t.TempDir() + "/planted", file},
		"a link and a directory of one name": {"120000 a", up, "40000 a", dir},
		"the same, spelled in two ways":      {"120000 a", up, "40000 %%a", dir},
		"a file behind a link":               {"120000 a", up, "100644 a/planted", file},
		"permissions for a link's target":    {"120000 a", up, "100644 a/%777%", file},
		"permissions for the workspace":      {"100644 %0%", file},
		"a setuid file":                      {"100644 %4755%a", file},
		"a submodule entry":                  {"160000 a", file},
	} {
		id := f.publish(f.tree(entries...))
		t.Run(name, func(t *testing.T) { wantRefused(t, f.blobs, id, workspace.ReasonDamaged) })
	}
}

func TestAChildCannotWriteIntoItsParentsGitDirectory(t *testing.T) {
	t.Parallel()
	parent := start(t)
	parent.sh(newRepo + `ln -s .git/hooks hooks`)
	spawn, child := parent.checkpoint(), parent.next()
	child.sh(`cd app; rm hooks; mkdir -p hooks .GIT/hooks sub; touch hooks/pre-commit .GIT/hooks/pre-commit; echo 'gitdir: ../x' >sub/.git`)
	parent.sh(`ln -sfn ./.git/hooks app/hooks`)
	parent.merge(spawn, child, "app/hooks")
	parent.wantOutput(`find . -name pre-commit -o -path ./app/sub/.git`, "./app/hooks~kid/pre-commit")
}
