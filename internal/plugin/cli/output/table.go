package output

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	gap = 3
	// leastLastWidth is the room below which the last column wraps instead of being cut.
	leastLastWidth = 12
)

// Column heads one column of a Table.
type Column struct {
	Name string
	// Sparse columns are left out on a terminal while they are empty.
	Sparse bool
}

// Table aligns rows. Its columns keep their widths from one Print to the next.
type Table struct {
	Columns   []Column
	NoHeaders bool
	// Width, unless zero, is where the last column is cut.
	Width int

	widths []int
}

// Print writes rows, after the headers if they are the first. An empty cell shows
// a dash, so that awk can count on the columns.
func (t *Table) Print(out io.Writer, rows [][]string) error {
	if t.widths == nil {
		rows = t.begin(rows)
	}
	last := len(t.Columns) - 1
	for _, row := range rows {
		for i, cell := range row[:last] {
			if t.widths[i] >= 0 {
				t.widths[i] = max(t.widths[i], ansi.StringWidth(cell), 1)
			}
		}
	}
	var text strings.Builder
	for _, row := range rows {
		text.WriteString(t.line(row[:last], row[last]) + "\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// begin gives the columns that are left out a negative width.
func (t *Table) begin(rows [][]string) [][]string {
	t.widths = make([]int, len(t.Columns))
	headers := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		headers[i] = column.Name
		if column.Sparse && t.Width > 0 && !slices.ContainsFunc(rows, func(row []string) bool { return row[i] != "" }) {
			t.widths[i] = -1
		}
	}
	if t.NoHeaders {
		return rows
	}
	return append([][]string{headers}, rows...)
}

func (t *Table) line(cells []string, last string) string {
	var line strings.Builder
	used := 0
	for i, cell := range cells {
		if t.widths[i] < 0 {
			continue
		}
		cell = cmp.Or(cell, "-")
		line.WriteString(cell + strings.Repeat(" ", t.widths[i]-ansi.StringWidth(cell)+gap))
		used += t.widths[i] + gap
	}
	if room := t.Width - used; room >= leastLastWidth {
		last = ansi.Truncate(last, room, "…")
	}
	return strings.TrimRight(line.String()+last, " ")
}
