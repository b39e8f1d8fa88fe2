package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
)

// GetJSON decodes a document. With ErrNotFound, it returns the zero value.
func GetJSON[T any](ctx context.Context, s Store, folder, name string) (value T, err error) {
	document, err := s.Get(ctx, folder, name)
	if err == nil {
		err = json.Unmarshal(document, &value)
	}
	return value, err
}

// PutJSON stores a value as a document.
func PutJSON(ctx context.Context, s Store, folder, name string, value any) error {
	document, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.Put(ctx, folder, name, document)
}

// UpdateJSON stores what change makes of a document, or of the zero value. After a race it calls change again.
func UpdateJSON[T any](ctx context.Context, s Store, folder, name string, change func(*T) error) error {
	for {
		var value T
		old, err := s.Get(ctx, folder, name)
		if err == nil {
			err = json.Unmarshal(old, &value)
		} else if errors.Is(err, ErrNotFound) {
			old, err = nil, nil
		}
		if err == nil {
			err = change(&value)
		}
		if err != nil {
			return err
		}
		document, err := json.Marshal(value)
		if err != nil || bytes.Equal(document, old) {
			return err
		}
		if err := s.Swap(ctx, folder, name, old, document); !errors.Is(err, ErrStale) {
			return err
		}
	}
}
