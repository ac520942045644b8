package dashboard

import (
	"maps"
	"net/url"
	"strconv"
)

// pageSize keeps the cost of a page the same for any number of runs.
const pageSize = 50

// pageParameter numbers the pages of an address's main list.
const pageParameter = "page"

// pager says which part of a list is shown, and links to the parts beside it.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// paginate returns the part that the query asks for, or the nearest that exists.
func paginate[T any](all []T, query url.Values, parameter string) ([]T, pager) {
	asked, _ := strconv.Atoi(query.Get(parameter))
	number := max(min(asked, (len(all)+pageSize-1)/pageSize), 1)
	start, end := (number-1)*pageSize, min(number*pageSize, len(all))
	p := pager{First: start + 1, Last: end, Total: len(all)}
	if start > 0 {
		p.Previous = linkWith(query, parameter, strconv.Itoa(number-1))
	}
	if end < len(all) {
		p.Next = linkWith(query, parameter, strconv.Itoa(number+1))
	}
	return all[start:end], p
}

// linkWith returns a link to the same page with one parameter changed, from its first part on.
func linkWith(query url.Values, name, value string) string {
	changed := maps.Clone(query)
	if name != wakesParameter {
		changed.Del(pageParameter)
	}
	changed.Del(wakesParameter)
	if changed.Set(name, value); value == "" {
		changed.Del(name)
	}
	return "?" + changed.Encode()
}
