package secret

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"agentrun.dev/agentrun/internal/system/plaintext"
)

// Mask stands in place of a secret value.
const Mask = "[masked secret]"

// Shorter texts, such as "true" or "apiVersion: v1", are too common to mask.
const (
	minValueBytes = 8
	minLineBytes  = 20
)

// ContainsMask reports whether text holds Mask, and so may have lost a value.
func ContainsMask(text string) bool { return strings.Contains(text, Mask) }

// Trim removes what editors and shells add when a value is saved.
func Trim(value string) string {
	return strings.TrimFunc(value, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

// Masker replaces secret values with Mask. It is safe for concurrent use, and
// its zero value masks nothing yet.
type Masker struct {
	mu sync.RWMutex
	// needles is only ever appended to, so readers may keep it unlocked.
	needles []string
}

// NewMasker returns a Masker of the given values.
func NewMasker(values ...string) *Masker {
	m := &Masker{}
	m.Add(values...)
	return m
}

// Add masks more values from now on.
func (m *Masker) Add(values ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, value := range values {
		for _, needle := range needlesOf(value) {
			if !slices.Contains(m.needles, needle) && !strings.Contains(Mask, needle) {
				m.needles = append(m.needles, needle)
			}
		}
	}
}

// needlesOf returns the forms in which a value is likely to be printed.
func needlesOf(value string) []string {
	value = Trim(value)
	if len(value) < minValueBytes {
		return nil
	}
	quoted := plaintext.JSON(value)
	needles := []string{value, quoted[1 : len(quoted)-1]}
	// Lines get separated by grep, indentation and changed line endings.
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if isPEMBoundary := strings.HasPrefix(line, "-----"); len(line) >= minLineBytes && !isPEMBoundary {
			needles = append(needles, line)
		}
	}
	return needles
}

func (m *Masker) current() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.needles
}

// Mask returns text with every secret value replaced.
func (m *Masker) Mask(text string) string {
	masked, _ := maskRange(m.current(), text, 0, len(text))
	return masked
}

// maskRange masks text[from:to], where what precedes from is masked already.
// Values that overlap share one Mask. The last may reach beyond to, as far as end.
func maskRange(needles []string, text string, from, to int) (masked string, end int) {
	var out strings.Builder
	end = from
	for _, match := range findAll(needles, text) {
		if match.start >= to {
			break
		}
		if match.start >= end {
			out.WriteString(text[end:match.start])
			out.WriteString(Mask)
		}
		end = max(end, match.end)
	}
	return out.String() + text[min(end, to):to], max(end, to)
}

type span struct{ start, end int }

func findAll(needles []string, text string) []span {
	var matches []span
	for _, needle := range needles {
		for start := 0; ; start++ {
			i := strings.Index(text[start:], needle)
			if i < 0 {
				break
			}
			start += i
			matches = append(matches, span{start, start + len(needle)})
		}
	}
	slices.SortFunc(matches, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return matches
}
