// Package output prints as kubectl does: tables for people, and objects for programs.
package output

import (
	"io"
	"os"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
)

// Terminal says what an output can show. Its zero value is a pipe.
type Terminal struct {
	Width   int
	Colours bool
}

// TerminalOf looks at an output, and at NO_COLOR.
func TerminalOf(out io.Writer) Terminal {
	file, ok := out.(*os.File)
	if !ok {
		return Terminal{}
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return Terminal{}
	}
	return Terminal{Width: width, Colours: printers.AllowsColorOutput(out)}
}

// Interactive reports whether a person types this input.
func Interactive(in io.Reader) bool {
	file, ok := in.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// shades come from the terminal's own palette, so that they suit its background.
var shades = map[display.Colour]ansi.BasicColor{
	display.Grey:    ansi.BrightBlack,
	display.Magenta: ansi.Magenta,
	display.Blue:    ansi.BrightBlue,
	display.Yellow:  ansi.Yellow,
	display.Green:   ansi.Green,
	display.Red:     ansi.Red,
}

// Paint colours text, if the terminal has colours.
func (t Terminal) Paint(colour display.Colour, text string) string {
	if !t.Colours {
		return text
	}
	return ansi.Style{}.ForegroundColor(shades[colour]).Styled(text)
}

// Phase shows a phase. A pipe gets the API's word for it.
func (t Terminal) Phase(phase v1.Phase) string {
	if t.Width == 0 {
		return display.Line(string(phase))
	}
	look := display.LookOf(phase)
	return t.Paint(look.Colour, look.Icon+" "+look.Label)
}
