package imports

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"bailey/packages/clip"
)

// Limits of a record.
const (
	MaxText = 4 << 20 // bytes
	MaxName = 512     // bytes of an id, a chat's name or a speaker's
	maxLine = 8 * MaxText
)

const shape = `each line must be one JSON object such as {"id":"1","chat":"trip","time":"2027-01-31T09:00:00Z","speaker":"Ana","text":"Hello"}`

// Lines calls each for the records in JSON Lines. An error names its line.
func Lines(r io.Reader, each func(Record) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	n := 1
	for ; lines.Scan(); n++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		record, err := parseRecord(line, n)
		if err != nil {
			return cmp.Or(lines.Err(), fmt.Errorf("line %d: %w", n, err)) // a cut upload ends in half a line
		}
		if err := emit(record, each); err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over %d MiB: %s", n, maxLine>>20, shape)
	}
	return lines.Err()
}

// emit checks a record, and passes it on unless it has no text.
func emit(r Record, each func(Record) error) error {
	switch {
	case len(r.Text) > MaxText:
		return fmt.Errorf("the text is over %d MiB: split it, or upload it with `bailey files put`", MaxText>>20)
	case max(len(r.ID), len(r.Chat), len(r.Speaker), len(r.File)) > MaxName:
		return fmt.Errorf("an id, a chat or a speaker is over %d bytes: shorten it", MaxName)
	case strings.TrimSpace(r.Text) == "":
		return nil
	}
	r.Title = clip.Line(r.Title, MaxName)
	return each(r)
}

// parseRecord gives a record that has no id its number n.
func parseRecord(data []byte, n int) (Record, error) {
	var in struct {
		ID, Chat, Title, Speaker, File name
		Time                           moment
		Text                           json.RawMessage
	}
	if !utf8.Valid(data) {
		return Record{}, errors.New("it is not UTF-8: save the file as UTF-8")
	}
	err := json.Unmarshal(data, &in)
	if _, ok := errors.AsType[valueError](err); ok {
		return Record{}, err
	} else if err != nil {
		return Record{}, fmt.Errorf("%w: %s", err, shape)
	}
	var text name
	if in.Text == nil {
		return Record{}, fmt.Errorf(`there is no "text": %s`, shape)
	}
	err = text.UnmarshalJSON(in.Text)
	return Record{ID: cmp.Or(string(in.ID), strconv.Itoa(n)), Chat: string(in.Chat), Title: string(in.Title),
		Time: time.Time(in.Time), Speaker: string(in.Speaker), Text: string(text), File: string(in.File)}, err
}

// A valueError is about one value in JSON that is otherwise sound.
type valueError struct{ error }

// A name is a string, or a number taken as it was written.
type name string

func (n *name) UnmarshalJSON(data []byte) error {
	if data[0] == '-' || data[0] >= '0' && data[0] <= '9' {
		*n = name(data)
		return nil
	}
	if json.Unmarshal(data, (*string)(n)) != nil {
		return valueError{fmt.Errorf("%s stands where a string belongs", clip.Line(string(data), 40))}
	}
	return nil
}

// A moment is a time in ISO 8601, in UTC unless it names a zone, or since 1970
// in seconds or milliseconds.
type moment time.Time

var layouts = []string{"2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly}

func (m *moment) UnmarshalJSON(data []byte) error {
	var given name
	if err := given.UnmarshalJSON(data); err != nil {
		return err
	}
	text := strings.TrimSpace(string(given))
	if text == "" {
		return nil
	}
	// As seconds, 1e8 is 1973 and 1e11 is far off; as milliseconds, 1e11 is 1973.
	if number, err := strconv.ParseFloat(text, 64); err == nil && number >= 1e8 && number < 1e14 {
		if number < 1e11 {
			number *= 1000
		}
		*m = moment(time.UnixMilli(int64(number)).UTC())
		return nil
	}
	iso := strings.ReplaceAll(strings.Replace(strings.TrimSuffix(strings.ToUpper(text), " UTC"), " ", "T", 1), " ", "")
	for _, layout := range layouts {
		if t, err := time.Parse(layout, iso); err == nil && t.UTC().Year() >= 1 && t.UTC().Year() <= 9999 {
			*m = moment(t.UTC())
			return nil
		}
	}
	return valueError{fmt.Errorf("the time %q cannot be read for certain: write it as 2027-01-31T09:00:00Z", clip.Line(text, 40))}
}
