package script

import (
	"errors"
	"hash/crc32"
	"math"
	"net/http"
	"slices"
	"strings"
	"unicode"
)

const dimensions = 256

func embed(body []byte) (func(http.ResponseWriter), error) {
	var req struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}
	if err := decode(body, &req); err != nil {
		return nil, err
	}
	if req.Model == "" || len(req.Input) == 0 || slices.Contains(req.Input, "") {
		return nil, errors.New("model and input are required, and no input may be empty")
	}
	var data []object
	for i, text := range req.Input {
		data = append(data, object{"object": "embedding", "index": i, "embedding": vector(text)})
	}
	n := tokens(string(body))
	return func(w http.ResponseWriter) {
		writeJSON(w, object{"object": "list", "model": req.Model, "data": data, "usage": object{"prompt_tokens": n, "total_tokens": n}})
	}, nil
}

// vector has unit length, and lies near those of texts with the same words.
func vector(text string) []float64 {
	v := make([]float64, dimensions)
	all := append(words(strings.ToLower(text)), "")
	for _, word := range all {
		v[crc32.ChecksumIEEE([]byte(word))%dimensions]++
	}
	for i, count := range v {
		v[i] = math.Sqrt(count / float64(len(all)))
	}
	return v
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
