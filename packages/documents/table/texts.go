package table

import (
	"bufio"
	"errors"
	"os"
	"slices"
)

// heldTexts is how many bytes of shared texts stay in memory. Those that recur mostly come first.
const heldTexts = 2 << 20

const pageSize = 2 << 10

// sharedTexts are the texts that a workbook's cells name by number, in a temporary file.
type sharedTexts struct {
	file *os.File
	out  *bufio.Writer
	held []byte   // the file's start
	ends []uint32 // of each text in the file, after a 0

	page []byte // what was last read of the rest, for new texts come in their order
	from uint32 // its place
}

func newSharedTexts() (*sharedTexts, error) {
	file, err := os.CreateTemp("", "texts")
	if err != nil {
		return nil, err
	}
	return &sharedTexts{file: file, out: bufio.NewWriter(file), ends: []uint32{0}}, os.Remove(file.Name())
}

func (s *sharedTexts) add(text []byte) error {
	s.held = append(s.held, text[:min(len(text), heldTexts-len(s.held))]...)
	s.ends = append(s.ends, s.ends[len(s.ends)-1]+uint32(len(text)))
	_, err := s.out.Write(text)
	return err
}

func (s *sharedTexts) get(n int) (string, error) {
	if n < 0 || n+1 >= len(s.ends) {
		return "", errors.New("it is damaged, for a cell's text is missing: get the file again")
	}
	start, end := s.ends[n], s.ends[n+1]
	if int(end) <= len(s.held) {
		return string(s.held[start:end]), nil
	}
	if start < s.from || int(end-s.from) > len(s.page) {
		size := int(min(max(end-start, pageSize), s.ends[len(s.ends)-1]-start))
		s.from, s.page = start, slices.Grow(s.page[:0], size)[:size]
		if err := s.out.Flush(); err != nil {
			return "", err
		}
		if _, err := s.file.ReadAt(s.page, int64(start)); err != nil {
			return "", err
		}
	}
	return string(s.page[start-s.from : end-s.from]), nil
}
