package model

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

func TestVoiceNotesAreTranscribedAndMetered(t *testing.T) {
	r := newRig(t, "openai")
	note := api.Recording{Type: "audio/webm;codecs=opus", Audio: []byte("\x1aE\xdf\xa3\r\n--sound")}
	if _, err := api.Transcribe.Do(t.Context(), r.client, note); ipc.Code(err) != api.CodeNoModel {
		t.Errorf("without a transcription model: %v", err)
	}
	url := serve(t, func(w http.ResponseWriter, req *http.Request) {
		if !strings.HasSuffix(req.URL.Path, "/v1/audio/transcriptions") {
			r.serve(w, req)
			return
		}
		file, header, err := req.FormFile("file")
		if err != nil || header.Filename != "note.webm" || req.FormValue("model") != "ears" || string(must(io.ReadAll(file))(t)) != string(note.Audio) {
			t.Errorf("the form has %+v: %v", header, err)
		}
		fmt.Fprint(w, `{"text":" Buy milk. ","usage":{"type":"duration","seconds":10}}`)
	})
	must(api.ModelSet.Do(t.Context(), r.client, api.ModelSetting{Model: api.Model{API: "openai", URL: url, Name: "m", Transcription: "ears"}, Key: testKey}))(t)
	if text := must(api.Transcribe.Do(t.Context(), r.client, note))(t); text != "Buy milk." || r.tokens().Today.Counted != 10*tokensPerSecond {
		t.Errorf("got %q for %+v", text, r.tokens().Today)
	}
	if _, err := api.Transcribe.Do(t.Context(), r.client, api.Recording{Type: "text/html", Audio: note.Audio}); err == nil {
		t.Error("a page was taken for sound")
	}
	must(api.ModelCap.Do(t.Context(), r.client, 0))(t)
	if _, err := api.Transcribe.Do(t.Context(), r.client, note); ipc.Code(err) != api.CodeCapped {
		t.Errorf("over the cap: %v", err)
	}
}
