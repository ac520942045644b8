package tools

// Names of the tools that act in the agent's container.
const (
	Shell     = "shell"
	ReadFile  = "read_file"
	WriteFile = "write_file"
	EditFile  = "edit_file"
)

// ShellArgs are the arguments of shell.
type ShellArgs struct {
	Command        string `json:"command" jsonschema:"The command line or script."`
	TimeoutSeconds int    `json:"timeout_seconds,omitempty" jsonschema:"Stop the command after this long. The default is 300, and the most is 3600."`
}

// ReadFileArgs are the arguments of read_file.
type ReadFileArgs struct {
	Path   string `json:"path" jsonschema:"Absolute, or relative to the workspace."`
	Offset int    `json:"offset,omitempty" jsonschema:"The first line to read, from 1."`
	Limit  int    `json:"limit,omitempty" jsonschema:"How many lines to read. The default is 2000."`
}

// WriteFileArgs are the arguments of write_file.
type WriteFileArgs struct {
	Path    string `json:"path" jsonschema:"Absolute, or relative to the workspace."`
	Content string `json:"content" jsonschema:"The whole content of the file."`
}

// EditFileArgs are the arguments of edit_file.
type EditFileArgs struct {
	Path       string `json:"path" jsonschema:"Absolute, or relative to the workspace."`
	OldText    string `json:"old_text" jsonschema:"The text to replace, exactly as in the file and without line numbers. Include enough around it to be unique."`
	NewText    string `json:"new_text" jsonschema:"What to put in its place."`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema:"Replace every occurrence."`
}

// Machine returns the tools that act in the agent's container, always in the same order.
func Machine(hasBash bool) []Definition {
	// Models write bash unless they are told otherwise, but an image need only have sh.
	shell := "sh"
	if hasBash {
		shell = "bash"
	}
	return []Definition{
		Define[ShellArgs](Shell, "Run a command with "+shell+" -c, and get its output and errors. Each call starts afresh in the "+
			"workspace: cd and variables don't carry over. There is no terminal and no input. Of long output you get the start "+
			"and the end, so filter it or send it to a file. To leave a server running, end its command with & and redirect its "+
			"output to a file. Use this to search, build, test and run git."),
		Define[ReadFileArgs](ReadFile, "Read a text file, or a range of its lines. Each line comes after its number and a tab. "+
			"A long file comes in parts, and very long lines are cut. A PNG, JPEG, GIF or WebP file is shown to you as an image."),
		Define[WriteFileArgs](WriteFile, "Create a file and its folders, or replace all of a file. To change a part, use edit_file."),
		Define[EditFileArgs](EditFile, "Replace a text in a file. It must occur exactly once, unless you set replace_all. "+
			"The file's line endings are kept."),
	}
}
