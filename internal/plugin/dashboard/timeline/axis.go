package timeline

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

const maxTicks = 6

// steps are the distances between ticks that read well. Beyond them, they double.
var steps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
}

// Axis is the time that some runs cover.
type Axis struct{ Start, End time.Time }

// Cover widens the axis to hold a run's spans. Those of a run that is not done last until now.
func (a *Axis) Cover(spans []Span, now time.Time) {
	first, last := spans[0], spans[len(spans)-1]
	if a.Start.IsZero() || first.Since.Before(a.Start) {
		a.Start = first.Since
	}
	if last.Since.After(a.End) {
		a.End = last.Since
	}
	if !last.Phase.Done() && now.After(a.End) {
		a.End = now
	}
}

func (a Axis) length() time.Duration { return max(a.End.Sub(a.Start), time.Second) }

// X is an instant's place, as an SVG length.
func (a Axis) X(at time.Time) string {
	return fmt.Sprintf("%.2f%%", 100*float64(at.Sub(a.Start))/float64(a.length()))
}

// Tick is a labelled place.
type Tick struct{ X, Label string }

// Ticks returns a few places at round distances from the start.
func (a Axis) Ticks() []Tick {
	step := steps[0]
	for i := 1; a.length()/step >= maxTicks; i++ {
		if step *= 2; i < len(steps) {
			step = steps[i]
		}
	}
	var ticks []Tick
	for after := time.Duration(0); after <= a.length() && len(ticks) < maxTicks; after += step {
		ticks = append(ticks, Tick{a.X(a.Start.Add(after)), duration.HumanDuration(after)})
	}
	return ticks
}

// Bar is a span on an axis.
type Bar struct {
	Span
	From, To string
	Length   time.Duration
}

// Bars places a run's spans. An ending that still holds has no length.
func (a Axis) Bars(spans []Span) []Bar {
	bars := make([]Bar, len(spans))
	for i, span := range spans {
		until := a.End
		if i+1 < len(spans) {
			until = spans[i+1].Since
		} else if span.Phase.Done() {
			until = span.Since
		}
		bars[i] = Bar{Span: span, From: a.X(span.Since), To: a.X(until), Length: until.Sub(span.Since)}
	}
	return bars
}
