// Package examples runs the files in examples/ and the page docs/guides/getting-started.md, by the
// very commands that they give.
package examples
