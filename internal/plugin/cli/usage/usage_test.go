package usage

import (
	"fmt"
	"strings"
	"testing"
	"time"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/expect"
)

func TestSinceNamesADayInUTC(t *testing.T) {
	now := time.Date(2027, 3, 10, 23, 0, 0, 0, time.FixedZone("", -5*3600))
	for since, want := range map[string]string{
		"7d": "2027-03-04", "  0d  ": "2027-03-11", "12h": "2027-03-10", "2027-01-31": "2027-01-31",
		"-1d": "", "-1h": "", "1w": "", "d": "", "": "", "2027-02-30": "",
	} {
		got, err := firstDay(since, now)
		expect.Equal(t, fmt.Sprintf("the first day of %q", since), got, want)
		expect.Equal(t, fmt.Sprintf("whether %q is refused", since), err != nil, want == "")
	}
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for text, want := range map[string]string{
		"zoë@example.com": "zoë@example.com", "=1+1": "'=1+1", "\t@SUM(A1)": "'@SUM(A1)", "-2": "'-2", "＋1": "'＋1", "a;=1": "a;'=1", "a\r\n=1": "a =1",
	} {
		expect.Equal(t, fmt.Sprintf("the cell of %q", text), strings.ReplaceAll(inert(text), `\r`, ""), want)
	}
}

func TestACostWithoutAPriceIsAbsentInEveryFormat(t *testing.T) {
	request := &pb.GetUsageRequest{Since: "2027-01-01", By: []string{"user"}}
	unpriced := &row{Keys: []string{"=x"}, Runs: 1, UnpricedRuns: 1, Spending: &pb.Spending{ModelCalls: 2, InputTokens: 30, OutputTokens: 4}}
	response := &pb.GetUsageResponse{Rows: []*row{unpriced}, Total: &row{Spending: &pb.Spending{}}}
	for format, want := range map[string]string{"table": "=x 1 2 30 4 0 -", "csv": "'=x,1,2,30,4,0,,1", "json": `"cacheReadTokens": 0, "unpricedRuns": 1`} {
		var out strings.Builder
		expect.NoError(t, formats[format](&out, request, response))
		expect.Text(t, format, strings.Join(strings.Fields(out.String()), " "), want)
	}
}
