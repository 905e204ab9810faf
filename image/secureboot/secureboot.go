// Package secureboot makes an owner's Secure Boot key and signs images with
// it. A signature holds no time, so a signed image is reproducible too.
package secureboot

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"debug/pe"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/cryptobyte"
	der "golang.org/x/crypto/cryptobyte/asn1"

	"bailey/packages/attest"
)

// A Key is an RSA key of 2048 bits, the one kind that all firmware takes, and its certificate.
type Key struct {
	Private     []byte `json:"private"` // PKCS #1
	Certificate []byte `json:"certificate"`
}

// NewKey makes a key whose certificate never runs out.
func NewKey() (*Key, error) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Bailey owner " + rand.Text()[:8]},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	return &Key{x509.MarshalPKCS1PrivateKey(private), certificate}, err
}

var le = binary.LittleEndian

// SignatureList returns the certificate as the firmware's variables PK, KEK and db hold it.
func (k *Key) SignatureList() []byte {
	const x509Type, headerSize = "\xa1\x59\xc0\xa5\xe4\x94\xa7\x4a\x87\xb5\xab\x15\x5c\x2b\xf0\x72", 28
	owner := sha256.Sum256(k.Certificate)
	entry := slices.Concat(owner[:16], k.Certificate)
	list := le.AppendUint32([]byte(x509Type), uint32(headerSize+len(entry)))
	return append(le.AppendUint32(le.AppendUint32(list, 0), uint32(len(entry))), entry...)
}

// Sign returns a UKI with an Authenticode signature, which changes no measurement.
func (k *Key) Sign(uki []byte) ([]byte, error) {
	image, err := attest.Measure(uki)
	if err != nil {
		return nil, err
	}
	const optionalHeader, directories = 24, 112
	entryAt := le.Uint32(uki[0x3c:]) + optionalHeader + directories + 8*pe.IMAGE_DIRECTORY_ENTRY_SECURITY
	if len(uki)%8 != 0 || le.Uint64(uki[entryAt:]) != 0 {
		return nil, errors.New("the image is signed already, or is not aligned")
	}
	signature, err := k.signedData(image.Program[:])
	if err != nil {
		return nil, fmt.Errorf("sign with your Secure Boot key: %w", err)
	}
	const revisionAndKind = "\x00\x02\x02\x00"
	table := slices.Concat(le.AppendUint32(nil, uint32(8+len(signature))), []byte(revisionAndKind), signature, make([]byte, -len(signature)&7))
	signed := slices.Concat(uki, table)
	le.PutUint32(signed[entryAt:], uint32(len(uki)))
	le.PutUint32(signed[entryAt+4:], uint32(len(table)))
	return signed, nil
}

// signedData is PKCS #7's, over Authenticode's statement that a PE image has this digest.
func (k *Key) signedData(digest []byte) ([]byte, error) {
	private, err1 := x509.ParsePKCS1PrivateKey(k.Private)
	certificate, err2 := x509.ParseCertificate(k.Certificate)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	var (
		one, null    = []byte{2, 1, 1}, asn1.NullBytes
		sha256Name   = sequence(oid(2, 16, 840, 1, 101, 3, 4, 2, 1), null)
		rsaName      = sequence(oid(1, 2, 840, 113549, 1, 1, 1), null)
		indirectData = oid(1, 3, 6, 1, 4, 1, 311, 2, 1, 4)
		noFile       = tagged(0, tagged(2, element(der.Tag(0).ContextSpecific())))
		peImage      = sequence(oid(1, 3, 6, 1, 4, 1, 311, 2, 1, 15), sequence(element(der.BIT_STRING, []byte{0}), noFile))
	)
	statement := slices.Concat(peImage, sequence(sha256Name, element(der.OCTET_STRING, digest)))
	sum := sha256.Sum256(statement)
	attributes := slices.Concat(
		sequence(oid(1, 2, 840, 113549, 1, 9, 3), element(der.SET, indirectData)),
		sequence(oid(1, 2, 840, 113549, 1, 9, 4), element(der.SET, element(der.OCTET_STRING, sum[:]))))
	sum = sha256.Sum256(element(der.SET, attributes))
	signature, err1 := rsa.SignPKCS1v15(nil, private, crypto.SHA256, sum[:])
	serial, err2 := asn1.Marshal(certificate.SerialNumber)
	signer := sequence(one, sequence(certificate.RawIssuer, serial), sha256Name, tagged(0, attributes), rsaName, element(der.OCTET_STRING, signature))
	return sequence(oid(1, 2, 840, 113549, 1, 7, 2), tagged(0, sequence(
		one, element(der.SET, sha256Name), sequence(indirectData, tagged(0, sequence(statement))), tagged(0, k.Certificate), element(der.SET, signer),
	))), errors.Join(err1, err2)
}

func element(tag der.Tag, contents ...[]byte) []byte {
	var b cryptobyte.Builder
	b.AddASN1(tag, func(b *cryptobyte.Builder) { b.AddBytes(bytes.Join(contents, nil)) })
	return b.BytesOrPanic()
}

func sequence(contents ...[]byte) []byte { return element(der.SEQUENCE, contents...) }

func tagged(n der.Tag, contents []byte) []byte {
	return element(n.ContextSpecific().Constructed(), contents)
}

func oid(arcs ...int) []byte {
	var b cryptobyte.Builder
	b.AddASN1ObjectIdentifier(arcs)
	return b.BytesOrPanic()
}
