package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
	"time"
)

// samples are measurements in one unit.
type samples []float64

func (s samples) percentile(p float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	return sorted[int(math.Ceil(p/100*float64(len(sorted))))-1]
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// row is one line of the table.
type row struct {
	line     string
	what     string
	unit     string
	measured samples
	// baseline names what floor measures. Without one, target is in the row's unit.
	baseline string
	floor    samples
	// percentile is the one that counts. Zero means the median.
	percentile float64
	// target is the highest value, or ratio, that meets the line. Negative means none.
	target float64
}

const noTarget = -1

// figure is a row of one value, without a target.
func figure(what, unit string, value float64) row {
	return row{what: what, unit: unit, measured: samples{value}, target: noTarget}
}

// repeat takes the same rows several times, and joins their samples.
func repeat(times int, measure func() ([]row, error)) (rows []row, _ error) {
	for range times {
		measured, err := measure()
		if err != nil {
			return nil, err
		}
		for i := range rows {
			measured[i].measured = append(rows[i].measured, measured[i].measured...)
		}
		rows = measured
	}
	return rows, nil
}

func printTable(out io.Writer, rows []row) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	text := "LINE\tWHAT\tP50\tP99\tN\tBASELINE\tP50\tP99\tN\tRATIO\tTARGET\n"
	for _, r := range rows {
		percentile := cmp.Or(r.percentile, 50)
		value, ratio, targetUnit := r.measured.percentile(percentile), "", " "+r.unit
		if r.baseline != "" {
			value /= r.floor.percentile(percentile)
			ratio, targetUnit = fmt.Sprintf("%.2f", value), "x"
		}
		var verdict string
		switch {
		case r.target == noTarget:
		case value <= r.target:
			verdict = fmt.Sprintf("%g%s: met", r.target, targetUnit)
		default:
			verdict = fmt.Sprintf("%g%s: MISSED", r.target, targetUnit)
		}
		if percentile == 100 {
			verdict += fmt.Sprintf(", at worst %.4g%s", value, targetUnit)
		}
		text += fmt.Sprintf("%s\t%s\t%s\t%s\t%s\t%s\t%s\n", r.line, r.what, r.measured.cells(r.unit), r.baseline, r.floor.cells(r.unit), ratio, verdict)
	}
	if _, err := io.WriteString(table, text); err != nil {
		return err
	}
	return table.Flush()
}

func (s samples) cells(unit string) string {
	if len(s) == 0 {
		return "\t\t"
	}
	format := func(value float64) string {
		if value >= 100 || value == math.Trunc(value) {
			return fmt.Sprintf("%.0f %s", value, unit)
		}
		return fmt.Sprintf("%.3g %s", value, unit)
	}
	return fmt.Sprintf("%s\t%s\t%d", format(s.percentile(50)), format(s.percentile(99)), len(s))
}

// timer takes one sample. Its argument counts the samples from 0.
type timer func(i int) (time.Duration, error)

// compare fills in a row by taking the two kinds of sample in turn, so that noise
// hits both alike. Each starts on a machine that has been left alone for pause.
func compare(r row, n int, pause time.Duration, measured, floor timer) ([]row, error) {
	r.unit = "ms"
	sample := func(into *samples, take timer, i int) error {
		if take == nil {
			return nil
		}
		time.Sleep(pause)
		took, err := take(i)
		*into = append(*into, milliseconds(took))
		return err
	}
	for i := range n {
		if err := sample(&r.floor, floor, i); err != nil {
			return nil, fmt.Errorf("the baseline %s: %w", r.baseline, err)
		}
		if err := sample(&r.measured, measured, i); err != nil {
			return nil, err
		}
	}
	return []row{r}, nil
}
