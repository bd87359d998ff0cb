//! Attaching, connecting, whole values and transactions.

use std::{mem, ops::Deref, ptr, time::Duration};

use hither_handle::{Cause, Handle};
use jni_sys::{jbyteArray, jint, jlong, jobject};

use crate::java::{Java, at, give, natives, take};

/// From this size on, mapping a buffer costs less than a second copy.
const MAPPED_BYTES: jint = 1 << 20;

/// What the address of a store or a transaction points to.
pub enum Target {
    Own(Box<dyn Handle + Send + Sync>),
    /// It lives on the stack of `transaction`.
    Transaction(&'static dyn Handle),
}

impl Deref for Target {
    type Target = dyn Handle;

    #[inline]
    fn deref(&self) -> &Self::Target {
        match self {
            Self::Own(handle) => &**handle,
            Self::Transaction(handle) => *handle,
        }
    }
}

/// 0 stands for none.
pub fn ttl(ttl_ms: jlong) -> Option<Duration> {
    (ttl_ms > 0).then(|| Duration::from_millis(ttl_ms as u64))
}

natives! {
    fn attach(java, _, socket: jbyteArray, user: jbyteArray, password: jbyteArray, keyspace: jint) -> jlong {
        let (user, password) = (java.text(user)?, java.text(password)?);
        let keyspace = keyspace.try_into().unwrap_or(usize::MAX);
        let handle = hither_handle::attach(&java.whole(socket)?, user.as_deref(), password.as_deref(), keyspace)?;
        Ok(give(Target::Own(handle)))
    }

    fn connect(java, _, url: jbyteArray) -> jlong {
        Ok(give(Target::Own(hither_handle::connect(&java.text(url)?.unwrap_or_default())?)))
    }

    fn freeStore(java, _, store: jlong) -> () {
        take::<Target>(store);
        Ok(())
    }

    fn put(java, _, store: jlong, key: jbyteArray, value: jbyteArray, start: jint, length: jint, ttl_ms: jlong) -> () {
        let (store, key) = (at::<Target>(store), java.whole(key)?);
        if length < MAPPED_BYTES || !store.has_buffers() {
            return store.put(&key, &java.bytes(value, start, length)?, ttl(ttl_ms));
        }
        let mut buffer = store.create(&key, length as usize)?;
        java.copy_from(value, start, length, buffer.as_mut_ptr());
        match ttl(ttl_ms) {
            Some(ttl) => buffer.seal_expiring(ttl)?,
            None => buffer.seal()?,
        };
        Ok(())
    }

    fn putDirect(java, _, store: jlong, key: jbyteArray, value: jobject, start: jint, length: jint, ttl_ms: jlong) -> () {
        at::<Target>(store).put(&java.whole(key)?, java.direct(value, start, length)?, ttl(ttl_ms))
    }

    fn get(java, _, store: jlong, key: jbyteArray) -> jbyteArray {
        let mut array = Ok(ptr::null_mut());
        at::<Target>(store).read(&java.whole(key)?, &mut |value| array = java.array(value))?;
        array
    }

    fn contains(java, _, store: jlong, key: jbyteArray) -> bool {
        at::<Target>(store).contains(&java.whole(key)?)
    }

    fn delete(java, _, store: jlong, key: jbyteArray) -> bool {
        at::<Target>(store).delete(&java.whole(key)?)
    }

    fn sync(_java, _, store: jlong) -> () {
        at::<Target>(store).sync()
    }

    fn view(java, _, store: jlong, key: jbyteArray) -> jlong {
        Ok(at::<Target>(store).view(&java.whole(key)?)?.map_or(0, give))
    }

    fn waitFor(java, _, store: jlong, key: jbyteArray, timeout_ns: jlong) -> jlong {
        match at::<Target>(store).wait(&java.whole(key)?, Some(Duration::from_nanos(timeout_ns as u64))) {
            Err(error) if error.cause == Cause::TimedOut => Ok(0),
            outcome => outcome.map(give),
        }
    }

    fn transaction(java, class, store: jlong, body: jobject) -> bool {
        at::<Target>(store).transaction(&mut |attempt| {
            // Java forgets the address before the body returns.
            let target = Target::Transaction(mem::transmute::<&dyn Handle, &'static dyn Handle>(attempt));
            java.attempt(class, body, &raw const target as jlong)
        })
    }
}
