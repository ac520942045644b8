package modelflags

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/input"
)

// Key returns the API key, or nothing for a server that needs none.
func (f *Flags) Key(model *v1.Model) (key string, err error) {
	variable := strings.ToUpper(string(model.Provider)) + "_API_KEY"
	switch {
	case f.keyFile != "":
		key, err = input.File(f.keyFile, f.In)
	case model.BaseURL != "":
		return "", nil
	case os.Getenv(variable) != "":
		output.Note(f.ErrOut, "Using the key in %s.", variable)
		key, err = input.Read(strings.NewReader(os.Getenv(variable)))
	case output.Interactive(f.In):
		key, err = f.askForKey(model.Provider)
	default:
		return "", fmt.Errorf("no API key: set %s, or give --api-key-file", variable)
	}
	switch {
	case err != nil:
		return "", err
	case key == "":
		return "", errors.New("the API key is empty")
	case strings.ContainsFunc(key, unicode.IsSpace):
		return "", errors.New("the API key has white space in it: give the key alone")
	}
	return key, nil
}

func (f *Flags) askForKey(provider v1.ModelProvider) (string, error) {
	_, _ = fmt.Fprintf(f.ErrOut, "%s API key (not shown): ", provider)
	key, err := term.ReadPassword(int(f.In.(*os.File).Fd()))
	output.Note(f.ErrOut, "")
	return strings.TrimSpace(string(key)), err
}
