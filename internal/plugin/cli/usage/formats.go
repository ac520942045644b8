package usage

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

type row = pb.GetUsageResponse_Row

var formats = map[string]func(io.Writer, *pb.GetUsageRequest, *pb.GetUsageResponse) error{"table": writeTable, "json": writeJSON, "csv": writeCSV}

func costOf(r *row) v1.Amount {
	if r.GetSpending() == nil {
		return ""
	}
	return agentrun.AmountOf(r.GetSpending().CostNanos)
}

// counts are the cells between a row's keys and its cost.
func counts(r *row) []string {
	spent := r.GetSpending()
	var cells []string
	for _, count := range []int64{r.GetRuns(), spent.GetModelCalls(), spent.GetInputTokens(), spent.GetOutputTokens(), spent.GetCacheReadTokens()} {
		cells = append(cells, strconv.FormatInt(count, 10))
	}
	return cells
}

func writeTable(out io.Writer, request *pb.GetUsageRequest, response *pb.GetUsageResponse) error {
	if len(response.GetRows()) == 0 {
		return nil
	}
	var table output.Table
	for _, name := range slices.Concat(request.GetBy(), []string{"runs", "calls", "input", "output", "cached", "cost"}) {
		table.Columns = append(table.Columns, output.Column{Name: strings.ToUpper(strings.TrimPrefix(name, "label:"))})
	}
	var lines [][]string
	add := func(keys []string, r *row) {
		lines = append(lines, slices.Concat(keys, counts(r), []string{cmp.Or(display.Cost(costOf(r)), "-")}))
	}
	for _, r := range response.GetRows() {
		keys := make([]string, len(r.GetKeys()))
		for i, key := range r.GetKeys() {
			keys[i] = cmp.Or(display.Line(key), absent(request.GetBy()[i]))
		}
		add(keys, r)
	}
	if len(lines) > 1 {
		keys := make([]string, len(request.GetBy()))
		keys[0] = "TOTAL"
		add(keys, response.GetTotal())
	}
	return table.Print(out, lines)
}

func absent(grouping string) string {
	if strings.HasPrefix(grouping, "label:") {
		return "<none>"
	}
	return "<unknown>"
}

func writeCSV(out io.Writer, request *pb.GetUsageRequest, response *pb.GetUsageResponse) error {
	lines := [][]string{slices.Concat(request.GetBy(), []string{"runs", "modelCalls", "inputTokens", "outputTokens", "cacheReadTokens", "cost", "unpricedRuns"})}
	for _, r := range response.GetRows() {
		var keys []string
		for _, key := range r.GetKeys() {
			keys = append(keys, inert(key))
		}
		lines = append(lines, slices.Concat(keys, counts(r), []string{string(costOf(r)), strconv.FormatInt(r.GetUnpricedRuns(), 10)}))
	}
	return csv.NewWriter(out).WriteAll(lines)
}

// formulaStarts begin a formula in a spreadsheet, in their full-width forms too.
const formulaStarts = "=+-@＝＋－＠"

// inert keeps a spreadsheet from running text as a formula. Where the list separator is a
// semicolon, a spreadsheet also begins a cell after each of those.
func inert(text string) string {
	cells := strings.Split(display.Line(text), ";")
	for i, cell := range cells {
		if strings.IndexAny(strings.TrimLeft(cell, ` "`), formulaStarts) == 0 {
			cells[i] = "'" + cell
		}
	}
	return strings.Join(cells, ";")
}

type jsonRow struct {
	Group           map[string]string `json:"group,omitempty"`
	Runs            int64             `json:"runs"`
	ModelCalls      int64             `json:"modelCalls"`
	InputTokens     int64             `json:"inputTokens"`
	OutputTokens    int64             `json:"outputTokens"`
	CacheReadTokens int64             `json:"cacheReadTokens"`
	Cost            v1.Amount         `json:"cost,omitempty"`
	UnpricedRuns    int64             `json:"unpricedRuns"`
}

func writeJSON(out io.Writer, request *pb.GetUsageRequest, response *pb.GetUsageResponse) error {
	convert := func(r *row) jsonRow {
		spent, group := r.GetSpending(), map[string]string{}
		for i, key := range r.GetKeys() {
			group[request.GetBy()[i]] = key
		}
		return jsonRow{
			Group: group, Runs: r.GetRuns(), ModelCalls: spent.GetModelCalls(), InputTokens: spent.GetInputTokens(), OutputTokens: spent.GetOutputTokens(),
			CacheReadTokens: spent.GetCacheReadTokens(), Cost: costOf(r), UnpricedRuns: r.GetUnpricedRuns(),
		}
	}
	report := struct {
		Since string    `json:"since"`
		Rows  []jsonRow `json:"rows"`
		Total jsonRow   `json:"total"`
	}{request.GetSince(), []jsonRow{}, convert(response.GetTotal())}
	for _, r := range response.GetRows() {
		report.Rows = append(report.Rows, convert(r))
	}
	encoded, err := json.MarshalIndent(report, "", "    ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, plaintext.PrintableJSON(string(encoded)))
	return err
}
