package table

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestARowIsReadWholeOrRefused(t *testing.T) {
	const sheet = `<x:sheetData><x:row r="3"><x:c r="A3" t="inlineStr"><x:is><x:r><x:t>A &amp; </x:t></x:r> <x:r><x:t>B</x:t></x:r><x:rPh><x:t>b</x:t></x:rPh></x:is></x:c>` +
		`<x:c s="2"><x:f>1+1</x:f><x:v>2</x:v></x:c><x:c/></x:row></x:sheetData>`
	var got []cell
	read := func(text string) error {
		return eachRow(xml.NewDecoder(strings.NewReader(text)), "row", func(r *xmlRow) error {
			got = slices.Clone(r.cells)
			return nil
		})
	}
	want := []cell{{Place: "A3", Type: "inlineStr", Inline: "A & B"}, {Style: 2, Value: "2", Formula: "1+1"}, {}}
	if err := read(sheet); !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
		t.Errorf("%+v: %v", got, err)
	}
	if err := read(strings.TrimSuffix(sheet, "</x:sheetData>")); errors.Is(err, io.EOF) {
		t.Error("a sheet that is cut short passes for whole")
	}
}
