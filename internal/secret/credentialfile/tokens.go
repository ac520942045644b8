package credentialfile

import (
	"slices"
	"strings"
)

// tokenMarks has a part of each well-known form. Looking for them first saves most of the pattern's time.
var tokenMarks = []string{"PRIVATE KEY", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "sk-ant-", "sk-proj-", "xox", "AKIA", "ASIA"}

// Tokens returns the private keys and well-known tokens in any text.
func Tokens(text string) []string {
	if !slices.ContainsFunc(tokenMarks, func(mark string) bool { return strings.Contains(text, mark) }) {
		return nil
	}
	return wellKnown.FindAllString(text, -1)
}
