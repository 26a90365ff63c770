// Package bench measures the release binaries against the targets in
// docs/performance.md, each figure beside a baseline from the same run.
//
// It needs the build tag "bench". Run it with "make bench", or some rows with
// "make bench ROWS=HookTool". Each gocheck test prints one or more rows of a
// Markdown table. A missed target is reported, and only a broken measurement fails.
package bench
