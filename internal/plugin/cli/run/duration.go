package run

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"
)

// longDuration is a flag that takes days as well, as in 7d or 1d12h.
type longDuration time.Duration

// maxDays keeps a duration from overflowing.
const maxDays = 36500

var leadingDays = regexp.MustCompile(`^([0-9.]+)d(.*)$`)

func (d longDuration) String() string {
	if d == 0 {
		return "0"
	}
	return time.Duration(d).String()
}

// Type names the flag's value in the help.
func (longDuration) Type() string { return "duration" }

// Set takes the flag's value.
func (d *longDuration) Set(value string) error {
	days, rest := "0", strings.TrimSpace(value)
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		days, rest = match[1], cmp.Or(match[2], "0")
	}
	daysAsHours, daysErr := time.ParseDuration(days + "h")
	within, err := time.ParseDuration(rest)
	if daysErr != nil || err != nil || daysAsHours > maxDays*time.Hour {
		return errors.New("write it as 90s, 30m, 12h, 7d or 1d12h")
	}
	*d = longDuration(24*daysAsHours + within)
	return nil
}
