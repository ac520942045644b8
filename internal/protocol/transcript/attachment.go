package transcript

import (
	"fmt"
	"path"
	"strings"
	"unicode"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// IsFileName reports whether name can be an attachment's: it names a file, and no folder.
func IsFileName(name string) bool {
	return strings.Trim(name, ".") != "" && !strings.ContainsFunc(name, func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) })
}

// AttachmentPath is where the agent finds a file of an input. Each input has a folder, so a name can be used again.
func AttachmentPath(input *pb.Input, file *pb.Attachment) string {
	return path.Join(workerenv.AttachmentsDir, fmt.Sprint(input.GetNumber()), file.GetName())
}

// TextWithFiles is an input's text, followed by where its files are.
func TextWithFiles(input *pb.Input) string {
	lines := []string{input.GetText()}
	for i, file := range input.GetFiles() {
		if i == 0 {
			lines = append(lines, "")
		}
		if file.GetMissing() {
			lines = append(lines, fmt.Sprintf("The file %q was meant to come with this, but its upload had expired.", file.GetName()))
		} else {
			lines = append(lines, "Attached file: "+AttachmentPath(input, file))
		}
	}
	return strings.Join(lines, "\n")
}

// AttachmentPaths lists where the agent finds an input's files.
func AttachmentPaths(input *pb.Input) (paths []string) {
	for _, file := range input.GetFiles() {
		if !file.GetMissing() {
			paths = append(paths, AttachmentPath(input, file))
		}
	}
	return paths
}
