package tpm

import (
	"errors"
	"fmt"

	"github.com/google/go-tpm/tpm2"

	"bailey/packages/attest"
)

const (
	nonceSize = 16
	aesBits   = 128
)

// Why a secret is not unsealed.
var (
	ErrForeign = errors.New("the key on the disk was not sealed by this TPM, or the TPM has been cleared since")
	ErrBoot    = errors.New("the image or the firmware has changed since the key was sealed")
)

// Sealed is a secret that only one TPM can read, and only after the same boot.
type Sealed struct {
	Public  []byte `json:"public"`  // TPMT_PUBLIC
	Private []byte `json:"private"` // TPM2B_PRIVATE
}

// Seal seals up to 128 bytes to the PCRs as they are now. The secret crosses
// the wire encrypted, in a session that is salted to the storage key.
func (t *TPM) Seal(secret []byte) (Sealed, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	policy, err := t.policyDigest()
	if err != nil {
		return Sealed{}, err
	}
	return t.seal(secret, policy)
}

// SealAhead is Seal for a boot after which the PCRs have that digest.
func (t *TPM) SealAhead(secret []byte, pcrs attest.Digest) (Sealed, error) {
	policy, err := tpm2.NewPolicyCalculator(tpm2.TPMAlgSHA256)
	if err != nil {
		return Sealed{}, err
	}
	if err := (tpm2.PolicyPCR{Pcrs: attest.Selection(), PcrDigest: tpm2.TPM2BDigest{Buffer: pcrs[:]}}).Update(policy); err != nil {
		return Sealed{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.seal(secret, tpm2.TPM2BDigest{Buffer: policy.Hash().Digest})
}

func (t *TPM) seal(secret []byte, policy tpm2.TPM2BDigest) (Sealed, error) {
	parent, err := t.primary(tpm2.TPMRHOwner, tpm2.ECCSRKTemplate)
	if err != nil {
		return Sealed{}, err
	}
	defer t.flush(parent.Handle)
	object, err := tpm2.Create{
		ParentHandle: tpm2.AuthHandle{Handle: parent.Handle, Name: parent.Name, Auth: tpm2.HMAC(tpm2.TPMAlgSHA256, nonceSize,
			tpm2.Salted(parent.Handle, *parent.public), tpm2.AESEncryption(aesBits, tpm2.EncryptInOut))},
		InSensitive: tpm2.TPM2BSensitiveCreate{Sensitive: &tpm2.TPMSSensitiveCreate{
			Data: tpm2.NewTPMUSensitiveCreate(&tpm2.TPM2BSensitiveData{Buffer: secret}),
		}},
		InPublic: tpm2.New2B(tpm2.TPMTPublic{
			Type:    tpm2.TPMAlgKeyedHash,
			NameAlg: tpm2.TPMAlgSHA256,
			// Without UserWithAuth, only the policy opens it.
			ObjectAttributes: tpm2.TPMAObject{FixedTPM: true, FixedParent: true, AdminWithPolicy: true, NoDA: true},
			AuthPolicy:       policy,
		}),
	}.Execute(t.wire)
	if err != nil {
		return Sealed{}, fmt.Errorf("the TPM did not seal the key: %w", err)
	}
	return Sealed{object.OutPublic.Bytes(), object.OutPrivate.Buffer}, nil
}

// Unseal returns the secret. It crosses the wire as in Seal.
func (t *TPM) Unseal(s Sealed) ([]byte, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	parent, err := t.primary(tpm2.TPMRHOwner, tpm2.ECCSRKTemplate)
	if err != nil {
		return nil, err
	}
	defer t.flush(parent.Handle)
	object, err := tpm2.Load{
		ParentHandle: parent.NamedHandle,
		InPublic:     tpm2.BytesAs2B[tpm2.TPMTPublic](s.Public),
		InPrivate:    tpm2.TPM2BPrivate{Buffer: s.Private},
	}.Execute(t.wire)
	if errors.Is(err, tpm2.TPMRCIntegrity) {
		return nil, ErrForeign
	} else if err != nil {
		return nil, fmt.Errorf("the TPM did not load the sealed key: %w", err)
	}
	defer t.flush(object.ObjectHandle)
	session, err := t.bootSession(tpm2.Salted(parent.Handle, *parent.public), tpm2.AESEncryption(aesBits, tpm2.EncryptOut))
	if err != nil {
		return nil, err
	}
	defer t.flush(session.Handle())
	out, err := tpm2.Unseal{ItemHandle: tpm2.AuthHandle{Handle: object.ObjectHandle, Name: object.Name, Auth: session}}.Execute(t.wire)
	if errors.Is(err, tpm2.TPMRCPolicyFail) {
		return nil, ErrBoot
	} else if err != nil {
		return nil, fmt.Errorf("the TPM did not unseal the key: %w", err)
	}
	return out.OutData.Buffer, nil
}

// BootKey returns a key that this TPM gives only after this very boot. Anyone who
// holds the TPM can seal a secret of their own, but nobody can choose or learn
// this one: it comes from a primary key whose template holds the policy.
func (t *TPM) BootKey() ([]byte, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	policy, err := t.policyDigest()
	if err != nil {
		return nil, err
	}
	key, err := t.primary(tpm2.TPMRHOwner, tpm2.TPMTPublic{
		Type: tpm2.TPMAlgKeyedHash, NameAlg: tpm2.TPMAlgSHA256, AuthPolicy: policy,
		ObjectAttributes: tpm2.TPMAObject{FixedTPM: true, FixedParent: true, SensitiveDataOrigin: true, AdminWithPolicy: true, NoDA: true, SignEncrypt: true},
		Parameters: tpm2.NewTPMUPublicParms(tpm2.TPMAlgKeyedHash, &tpm2.TPMSKeyedHashParms{Scheme: tpm2.TPMTKeyedHashScheme{
			Scheme: tpm2.TPMAlgHMAC, Details: tpm2.NewTPMUSchemeKeyedHash(tpm2.TPMAlgHMAC, &tpm2.TPMSSchemeHMAC{HashAlg: tpm2.TPMAlgSHA256}),
		}}),
	})
	if err != nil {
		return nil, err
	}
	defer t.flush(key.Handle)
	salt, err := t.primary(tpm2.TPMRHOwner, tpm2.ECCSRKTemplate)
	if err != nil {
		return nil, err
	}
	defer t.flush(salt.Handle)
	session, err := t.bootSession(tpm2.Salted(salt.Handle, *salt.public), tpm2.AESEncryption(aesBits, tpm2.EncryptOut))
	if err != nil {
		return nil, err
	}
	defer t.flush(session.Handle())
	out, err := tpm2.Hmac{
		Handle: tpm2.AuthHandle{Handle: key.Handle, Name: key.Name, Auth: session},
		Buffer: tpm2.TPM2BMaxBuffer{Buffer: []byte("bailey boot key v1")}, HashAlg: tpm2.TPMAlgNull,
	}.Execute(t.wire)
	if err != nil {
		return nil, fmt.Errorf("the TPM derived no key: %w", err)
	}
	return out.OutHMAC.Buffer, nil
}

// bootSession starts a policy session that stands for the PCRs as they are now. It must be flushed.
func (t *TPM) bootSession(opts ...tpm2.AuthOption) (tpm2.Session, error) {
	session, _, err := tpm2.PolicySession(t.wire, tpm2.TPMAlgSHA256, nonceSize, opts...)
	if err != nil {
		return nil, fmt.Errorf("the TPM started no session: %w", err)
	}
	if _, err := (tpm2.PolicyPCR{PolicySession: session.Handle(), Pcrs: attest.Selection()}).Execute(t.wire); err != nil {
		t.flush(session.Handle())
		return nil, fmt.Errorf("the TPM did not read its PCRs: %w", err)
	}
	return session, nil
}

func (t *TPM) policyDigest() (tpm2.TPM2BDigest, error) {
	session, err := t.bootSession()
	if err != nil {
		return tpm2.TPM2BDigest{}, err
	}
	defer t.flush(session.Handle())
	policy, err := tpm2.PolicyGetDigest{PolicySession: session.Handle()}.Execute(t.wire)
	if err != nil {
		return tpm2.TPM2BDigest{}, err
	}
	return policy.PolicyDigest, nil
}
