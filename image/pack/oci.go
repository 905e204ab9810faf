package pack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

var platform = v1.Platform{OS: "linux", Architecture: "amd64"}

// addImage adds an image's layers and returns its environment.
func (b *builder) addImage(ctx context.Context, source string) ([]string, error) {
	b.progress("Reading %s...", source)
	image, err := openImage(ctx, source)
	if err != nil {
		return nil, fmt.Errorf("open the image %s: %w", source, err)
	}
	config, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	if p := config.Platform(); p != nil && !p.Satisfies(platform) {
		return nil, fmt.Errorf("%s is for %s, and a pack must be for %s", source, p, platform)
	}
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	var archives []archive
	for i, layer := range layers {
		archives = append(archives, archive{fmt.Sprint("layer ", i+1), layer.Uncompressed})
	}
	all, err := b.readAll(ctx, archives, func(string) bool { return true })
	for i := 0; err == nil && i < len(all); i++ {
		err = b.applyLayer(all[i])
	}
	return config.Config.Env, err
}

func openImage(ctx context.Context, source string) (v1.Image, error) {
	switch info, err := os.Stat(source); {
	case err == nil && info.IsDir():
		index, err := layout.ImageIndexFromPath(source)
		if err != nil {
			return nil, err
		}
		return onlyImage(index)
	case err == nil:
		return tarball.ImageFromPath(source, nil)
	case strings.HasPrefix(source, ".") || path.IsAbs(source) || strings.HasSuffix(source, ".tar"):
		return nil, err // a mistyped file name is not sent to a registry
	}
	ref, err := name.ParseReference(source)
	if err != nil {
		return nil, err
	}
	return remote.Image(ref, remote.WithContext(ctx), remote.WithPlatform(platform))
}

// onlyImage finds the one image for our platform, also in an index within the index.
func onlyImage(index v1.ImageIndex) (v1.Image, error) {
	fits := func(d v1.Descriptor) bool { return d.Platform == nil || d.Platform.Satisfies(platform) }
	images, err := partial.FindImages(index, fits)
	inner, innerErr := partial.FindIndexes(index, fits)
	switch {
	case err != nil || innerErr != nil:
		return nil, errors.Join(err, innerErr)
	case len(images)+len(inner) != 1:
		return nil, fmt.Errorf("it holds %d images for %s, not one", len(images)+len(inner), platform)
	case len(inner) == 1:
		return onlyImage(inner[0])
	}
	return images[0], nil
}

// applyLayer applies the whiteouts first, since they hide only what lower layers hold.
func (b *builder) applyLayer(entries []entry) error {
	for _, e := range entries {
		hidden, isWhiteout := strings.CutPrefix(path.Base(e.name), ".wh.")
		if dir, at, err := b.root.folder(path.Dir(e.name), false); !isWhiteout || err != nil || at != path.Dir(e.name) {
			continue
		} else if hidden == ".wh..opq" {
			clear(dir.children)
		} else {
			delete(dir.children, hidden)
		}
	}
	for _, e := range entries {
		if !strings.HasPrefix(path.Base(e.name), ".wh.") {
			if err := b.apply(e); err != nil {
				return err
			}
		}
	}
	return nil
}
