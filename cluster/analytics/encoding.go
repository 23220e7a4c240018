package analytics

import (
	"bufio"
	"encoding/gob"
	"io"
	"runtime"
	"unsafe"
)

// Format names the way in which a Table is written. Change it with the table's fields, and with what Add makes of a run.
const Format = "table 3 " + runtime.GOARCH

// coder writes or reads a table, so that one list of its parts serves for both. It keeps the first error.
type coder struct {
	value func(any) error
	bytes func([]byte) (int, error)
	err   error
}

func (t *Table) code(c *coder) error {
	for _, value := range []any{&t.owners.values, &t.nodes.values, &t.software.names.values, &t.software.early} {
		if c.err == nil {
			c.err = c.value(value)
		}
	}
	codeList(c, &t.shapes.values)
	codeList(c, &t.software.links.values)
	codeList(c, &t.nodeLists)
	codeList(c, &t.loneNodes)
	codeLists(c, (*[][]row)(&t.own))
	codeLists(c, (*[][]row)(&t.imported))
	codeLists(c, &t.importedJobs)
	return c.err
}

// codeMemory copies values as they are in memory, which takes milliseconds for a million rows. T must hold no pointer.
func codeMemory[T any](c *coder, values []T) {
	if c.err == nil && len(values) > 0 {
		_, c.err = c.bytes(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), uintptr(len(values))*unsafe.Sizeof(values[0])))
	}
}

func codeLength[T any](c *coder, list *[]T) {
	length := []int64{int64(len(*list))}
	if codeMemory(c, length); int(length[0]) != len(*list) && c.err == nil {
		*list = make([]T, length[0])
	}
}

func codeList[T any](c *coder, list *[]T) {
	codeLength(c, list)
	codeMemory(c, *list)
}

func codeLists[T any](c *coder, lists *[][]T) {
	codeLength(c, lists)
	for i := range *lists {
		codeList(c, &(*lists)[i])
	}
}

// Encode writes the table in Format.
func (t *Table) Encode(out io.Writer) error {
	return t.code(&coder{value: gob.NewEncoder(out).Encode, bytes: out.Write})
}

// Decode replaces the table with one that Encode wrote, unless it fails. It trusts what it reads.
func (t *Table) Decode(in *bufio.Reader) error {
	var read Table
	err := read.code(&coder{value: gob.NewDecoder(in).Decode, bytes: func(into []byte) (int, error) { return io.ReadFull(in, into) }})
	if err == nil {
		*t = read
	}
	return err
}
