package rest

import (
	"context"
	"fmt"
	"strings"
)

// maxPages bounds a list, so that a forge that ignores the page's number cannot hold us for ever.
const maxPages = 1000

// List reads every page of the array at path. The query in path sets the page's size.
func List[T any](ctx context.Context, c *Client, path string) ([]T, error) {
	return ListIn(ctx, c, path, func(page []T) []T { return page })
}

// ListIn is List for pages that hold their items in a field.
func ListIn[Page, T any](ctx context.Context, c *Client, path string, items func(Page) []T) ([]T, error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	var all []T
	// Pages go by number, since the address in a Link header may be one that only the forge's own network has.
	for number := 1; number <= maxPages; number++ {
		page, more, err := get[Page](ctx, c, fmt.Sprint(path, separator, "page=", number))
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
		if !more {
			return all, nil
		}
	}
	return nil, fmt.Errorf("%s has more than %d pages", path, maxPages)
}

// Map converts the items of a list.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
