// Package export writes the files that both the pages and the API give out.
package export

import (
	"strings"

	"allot/cluster"
)

var negativeNumber = cluster.Pattern(`^-\d+(\.\d+)?$`)

// AsText puts an apostrophe before any cell of a CSV row that a spreadsheet would run as a formula.
func AsText(cells []string) []string {
	for i, cell := range cells {
		if strings.IndexAny(cell, "=+-@\t\r") == 0 && !negativeNumber().MatchString(cell) {
			cells[i] = "'" + cell
		}
	}
	return cells
}
