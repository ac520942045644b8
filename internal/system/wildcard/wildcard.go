// Package wildcard matches text against patterns in which * stands for any text, slashes included.
package wildcard

import "strings"

// Match reports whether all of text fits the pattern. No character but * is special.
func Match(pattern, text string) bool {
	literal, pattern, hasStar := strings.Cut(pattern, "*")
	text, fits := strings.CutPrefix(text, literal)
	if !fits || !hasStar {
		return fits && text == ""
	}
	for {
		if literal, pattern, hasStar = strings.Cut(pattern, "*"); !hasStar {
			return strings.HasSuffix(text, literal)
		}
		// The earliest place leaves the most text for what follows.
		if _, text, fits = strings.Cut(text, literal); !fits {
			return false
		}
	}
}
