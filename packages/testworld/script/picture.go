package script

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	"bailey/packages/llm"
)

// An openAIContent is a string, or parts with inline pictures.
type openAIContent struct {
	text     string
	pictures []llm.Picture
}

func (c *openAIContent) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Type  string `json:"type"`
		Text  string `json:"text"`
		Image struct {
			URL string `json:"url"`
		} `json:"image_url"`
	}
	err := decode(data, &parts)
	for _, part := range parts {
		if c.text += part.Text; part.Type == "text" {
			continue
		}
		encoded, inline := strings.CutPrefix(part.Image.URL, "data:image/jpeg;base64,")
		picture, err := base64.StdEncoding.DecodeString(encoded)
		if part.Type != "image_url" || !inline || err != nil {
			return errors.New("a part is text, or an image_url that holds a JPEG")
		}
		c.pictures = append(c.pictures, picture)
	}
	return err
}

// addPictures gives pictures to the last results, so that a script sees one shape in both APIs.
func (x *exchange) addPictures(role string, pictures []llm.Picture) error {
	first := len(x.Messages) - len(pictures)
	if role != string(llm.User) || first < 0 {
		return errors.New("only a user's message may hold an image")
	}
	for i, picture := range pictures {
		x.Messages[first+i].Picture = picture
	}
	return nil
}
