package analytics

import (
	"fmt"
	"hash/crc32"
	"reflect"
	"strings"
	"testing"
)

// layoutOf spells a type out down to its plain values.
func layoutOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name+" "+layoutOf(field.Type))
		}
		return "{" + strings.Join(fields, "; ") + "}"
	case reflect.Map:
		return "map[" + layoutOf(t.Key()) + "]" + layoutOf(t.Elem())
	case reflect.Slice:
		return "[]" + layoutOf(t.Elem())
	default:
		return t.Kind().String()
	}
}

// Rows are written as they are in memory, so an older cache under the same name would be misread without an error.
func TestFormatChangesWithTheTable(t *testing.T) {
	const name, sum = "table 3 ", 2359702299
	layout := fmt.Sprint(layoutOf(reflect.TypeFor[Table]()), EndStates)
	if got := crc32.ChecksumIEEE([]byte(layout)); got != sum || !strings.HasPrefix(Format, name) {
		t.Errorf("give Format a new number, and put it here with the sum %d of\n%s", got, layout)
	}
}
