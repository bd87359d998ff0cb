//! Views, buffers, and the direct `ByteBuffer`s over them. Java checks every range.

use hither_handle::{Buffer, Error, View};
use jni_sys::{jbyteArray, jint, jlong, jobject};

use crate::{
    alias::Alias,
    java::{Java, at, give, natives, take},
    store::{Target, ttl},
};

/// A buffer until it is sealed. Java lets one thread at a time use it.
type Unsealed = Option<Buffer>;

fn sealed() -> Error {
    Error::invalid("the buffer is sealed")
}

natives! {
    fn viewSize(java, _, view: jlong) -> jlong {
        Ok(at::<View>(view).len() as jlong)
    }

    fn viewCopy(java, _, view: jlong, start: jlong, length: jint) -> jbyteArray {
        java.array(&at::<View>(view)[start as usize..][..length as usize])
    }

    fn viewBuffer(java, _, view: jlong, start: jlong, length: jint) -> jobject {
        java.buffer(at::<View>(view)[start as usize..][..length as usize].as_ptr(), length)
    }

    fn viewAlias(java, _, view: jlong) -> jlong {
        match at::<View>(view) {
            View::Shared(bytes) if !bytes.is_empty() => Alias::new(bytes, false),
            bytes => Alias::of_copy(bytes),
        }
        .map(give)
    }

    fn freeView(java, _, view: jlong) -> () {
        take::<View>(view);
        Ok(())
    }

    fn create(java, _, store: jlong, key: jbyteArray, size: jlong) -> jlong {
        Ok(give::<Unsealed>(Some(at::<Target>(store).create(&java.whole(key)?, size as usize)?)))
    }

    fn bufferAlias(java, _, buffer: jlong) -> jlong {
        match at::<Unsealed>(buffer).as_deref().ok_or_else(sealed)? {
            [] => Alias::of_copy(&[]),
            bytes => Alias::new(bytes, true),
        }
        .map(give)
    }

    fn seal(java, _, buffer: jlong, ttl_ms: jlong, is_ephemeral: bool) -> jlong {
        let buffer = (*(buffer as *mut Unsealed)).take().ok_or_else(sealed)?;
        Ok(give(View::Shared(match ttl(ttl_ms) {
            _ if is_ephemeral => buffer.seal_ephemeral(),
            Some(ttl) => buffer.seal_expiring(ttl),
            None => buffer.seal(),
        }?)))
    }

    fn freeBuffer(java, _, buffer: jlong) -> () {
        take::<Unsealed>(buffer);
        Ok(())
    }

    fn aliasBuffer(java, _, alias: jlong, start: jlong, length: jint) -> jobject {
        java.buffer(at::<Alias>(alias).start().add(start as usize), length)
    }

    fn revoke(java, _, alias: jlong) -> () {
        at::<Alias>(alias).revoke()
    }

    fn freeAlias(java, _, alias: jlong) -> () {
        take::<Alias>(alias);
        Ok(())
    }
}
