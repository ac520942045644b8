package preset

import "testing"

func TestGeminisTitleIsACommandOnlyBesideItsShellsDetails(t *testing.T) {
	for details, want := range map[string]string{
		"[current working directory /workspace]":                      `{"command":"ls && pwd"}`,
		"[current working directory /workspace] (Lists [in a] files)": `{"command":"ls && pwd"}`,
		"[in app] (Lists files)":                                      `{"command":"ls && pwd","dir_path":"app"}`,
		"[in app] (Lists files) [background]":                         `{"command":"ls && pwd","dir_path":"app","is_background":true}`,
		"":                                                            "",
		`{"an":"MCP tool's arguments"}`:                               "",
	} {
		if got := gemini.ShellArguments("ls && pwd", details); got != want {
			t.Errorf("with %q got %s, want %s", details, got, want)
		}
	}
}
