// Package graph links each row of an index to some near ones, and finds a query's nearest rows by walking those links.
// It knows rows by position, and nothing of partitions: the index says which rows are near each other when the links
// are made, and where a walk starts.
//
// A row's node lists its links, with the sign codes of the linked rows around it. So one scan of a node estimates the
// query's distance to all of them, and a walk reads the exact vectors only of those that look near.
// docs/architecture.md, "Walking", explains the rule, and docs/format.md the file.
package graph
