package diff

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const header = "diff --git a/a b/é b/a b/é\nindex 1..2 100644\n--- a/a b/é\n+++ b/a b/é\n"

var cases = map[string]struct {
	text string
	want File
}{
	"lines are numbered, and those that look like headers stay lines": {
		header + "@@ -7,2 +9,2 @@ f\n same\r\n--- a/x\n+diff --git a/x b/x\n\\ No newline at end of file",
		File{Count: Count{1, 1}, Name: "a b/é", Lines: []Line{
			{0, 0, "@@ -7,2 +9,2 @@ f"}, {7, 9, " same\r"}, {8, 0, "--- a/x"}, {0, 10, "+diff --git a/x b/x"}, {0, 0, `\ No newline at end of file`}}}},
	"a new binary file": {
		"diff --git \"a/x\\\"y\" \"b/x\\\"y\"\nnew file mode 100644\nBinary files /dev/null and b/x differ\n",
		File{Name: `x"y`, Notes: []string{"new file", "binary"}}},
	"a change of mode is put into words": {
		"diff --git a/x b/x\nold mode 100755\nnew mode 100644\n", File{Name: "x", Notes: []string{"no longer executable"}}},
	"a link that leads elsewhere now is no ordinary file": {
		"diff --git a/x b/x\nindex 1..2 120000\n", File{Name: "x", Notes: []string{"symbolic link"}}},
	"a rename": {
		"diff --git a/x b/longer\nsimilarity index 100%\nrename from x\nrename to longer\n", File{Name: "longer", Notes: []string{"rename from x"}}},
	"a long line is cut": {
		header + "@@ -0,0 +1 @@\n" + strings.Repeat("+", 3*maxLineBytes) + "\n",
		File{Count: Count{1, 0}, Name: "a b/é", Lines: []Line{{Text: "@@ -0,0 +1 @@"}, {0, 1, strings.Repeat("+", maxLineBytes) + " […]"}}}},
}

func read(t *testing.T, text string) *Diff {
	t.Helper()
	diff, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return diff
}

func TestRead(t *testing.T) {
	for name, tt := range cases {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff([]*File{&tt.want}, read(t, tt.text).Files); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLargeFilesLeaveRoomForLaterOnesAndWhatIsLeftOutIsCounted(t *testing.T) {
	large := header + "@@ -0,0 +1 @@\n" + strings.Repeat("+x\n", maxFileLines+9)
	diff := read(t, strings.Repeat(large, 6)+header+"@@ -0,0 +1 @@\n"+strings.Repeat("+x\n", 199)+strings.Repeat(header, maxFiles))
	got := []int{diff.Added, diff.MoreFiles, diff.Files[0].MoreLines, len(diff.Files[5].Lines), len(diff.Files[6].Lines)}
	if diff := cmp.Diff([]int{6*(maxFileLines+9) + 199, 7, 210, 800, 200}, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzTheFilesAddUpToTheWhole(f *testing.F) {
	for _, tt := range cases {
		f.Add(tt.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		diff := read(t, text)
		var sum Count
		for _, file := range diff.Files {
			sum = Count{sum.Added + file.Added, sum.Removed + file.Removed}
		}
		if diff.MoreFiles == 0 && sum != diff.Count {
			t.Errorf("the files have %v, and the whole %v", sum, diff.Count)
		}
	})
}
