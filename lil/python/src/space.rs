//! `sng.Space`.

use std::borrow::Cow;

use lil::{Error, Fetch, Incoming, Tuple, deferring_signals};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::buffers::{Source, Target};
use crate::calls::{blocking, duration, run_handlers, timed_out};

/// Up to this length, an extra copy costs less than letting go of the GIL.
const SMALL_BYTES: usize = 4096;

/// A tuple's name or a pattern. Bytes that are not UTF-8 come and go as they do in file names.
pub struct Name<'a>(pub Cow<'a, [u8]>);

impl AsRef<[u8]> for Name<'_> {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl<'a> FromPyObject<'a, '_> for Name<'a> {
    type Error = PyErr;

    fn extract(object: Borrowed<'a, '_, PyAny>) -> PyResult<Self> {
        let text = object.cast::<PyString>().map_err(|_| {
            PyTypeError::new_err(format!(
                "the name is {}; convert it with str()",
                object.get_type()
            ))
        })?;
        let bytes: Cow<'a, [u8]> = match object.extract::<&str>() {
            Ok(text) => text.as_bytes().into(),
            Err(_) => text
                .call_method1("encode", ("utf-8", "surrogateescape"))?
                .extract::<Vec<u8>>()?
                .into(),
        };
        if bytes.contains(&0) {
            return Err(PyValueError::new_err(
                "the name holds a NUL, where C would end it; leave that out",
            ));
        }
        Ok(Self(bytes))
    }
}

#[inline(always)]
fn text<'py>(py: Python<'py>, name: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    match str::from_utf8(name) {
        Ok(name) => Ok(PyString::new(py, name).into_any()),
        Err(_) => PyBytes::new(py, name).call_method1("decode", ("utf-8", "surrogateescape")),
    }
}

type Pair<'py> = (Bound<'py, PyAny>, Bound<'py, PyBytes>);

fn pair<'py>(py: Python<'py>, tuple: &Tuple) -> PyResult<Pair<'py>> {
    Ok((text(py, &tuple.name)?, PyBytes::new(py, &tuple.value)))
}

fn within(how: Fetch, timeout: Option<f64>) -> PyResult<Fetch> {
    Ok(duration(timeout)?.map_or(how, |timeout| how.within(timeout)))
}

/// A tuple space. In a pattern, `*` stands for any run of bytes and `?` for one.
#[pyclass(frozen, module = "sng")]
pub struct Space(pub lil::Space);

impl Space {
    /// A signal may have come just too late to stop a get. The program will not see those tuples.
    fn give_back<T>(&self, tuples: &[Tuple]) -> lil::Result<T> {
        let tuples: Vec<_> = tuples.iter().map(|tuple| (&tuple.name, &tuple.value)).collect();
        deferring_signals(|| self.0.put_many(&tuples)).and(Err(Error::Interrupted))
    }

    /// A get that keeps the GIL, if a tuple of up to `longest` bytes is at hand.
    #[inline(always)]
    fn take_at_once<'py, T>(
        &self,
        py: Python<'py>,
        pattern: &Name,
        longest: usize,
        copy: impl FnOnce(&[u8]) -> T,
    ) -> Option<PyResult<(Bound<'py, PyAny>, T)>> {
        let mut failure = None;
        let (name, value) = self.0.take_at_once(&pattern.0, longest, |name, value| {
            (text(py, name).map_err(|error| failure = Some(error)), copy(value))
        })?;
        name.ok().map(|name| Ok((name, value))).or_else(|| failure.map(Err))
    }

    fn begin(
        &self,
        pattern: &Name,
        how: Fetch,
        takes: bool,
    ) -> lil::Result<Option<Incoming<'static>>> {
        match self.0.fetch(pattern, how)? {
            Some(tuple) if takes && run_handlers() => {
                self.give_back(&[deferring_signals(|| tuple.into_tuple())?])
            }
            found => Ok(found),
        }
    }

    fn fetch<'py>(
        &self,
        py: Python<'py>,
        pattern: &Name,
        kind: Fetch,
        timeout: Option<f64>,
    ) -> PyResult<Pair<'py>> {
        let (how, mut small) = (within(kind, timeout)?, None);
        let copy = |value: &[u8]| PyBytes::new(py, value);
        if kind == Fetch::GET
            && let Some(pair) = self.take_at_once(py, pattern, SMALL_BYTES, copy)
        {
            return pair;
        }
        let large = blocking(py, || match self.begin(pattern, how, kind == Fetch::GET)? {
            Some(tuple) if tuple.size() <= SMALL_BYTES => {
                small = Some(deferring_signals(|| tuple.into_tuple())?);
                Ok(None)
            }
            other => Ok(other),
        })?;
        if let Some(tuple) = small {
            return pair(py, &tuple);
        }
        let mut tuple = large.ok_or_else(timed_out)?;
        let value = PyBytes::new_with(py, tuple.size(), |bytes| {
            blocking(py, || deferring_signals(|| tuple.read_into(bytes))).map(drop)
        })?;
        Ok((text(py, tuple.name())?, value))
    }

    fn fetch_into<'py>(
        &self,
        pattern: &Name,
        buffer: &Bound<'py, PyAny>,
        kind: Fetch,
        timeout: Option<f64>,
    ) -> PyResult<(Bound<'py, PyAny>, usize)> {
        let (py, mut target) = (buffer.py(), Target::new(buffer)?);
        let bytes = target.bytes();
        let how = within(kind, timeout)?.fitting(bytes.len());
        let longest = bytes.len().min(SMALL_BYTES);
        let copy = |value: &[u8]| {
            bytes[..value.len()].copy_from_slice(value);
            value.len()
        };
        if kind == Fetch::GET
            && let Some(pair) = self.take_at_once(py, pattern, longest, copy)
        {
            return pair;
        }
        let found = blocking(py, || {
            let Some(mut tuple) = self.begin(pattern, how, kind == Fetch::GET)? else {
                return Ok(None);
            };
            let len = deferring_signals(|| tuple.read_into(bytes))?;
            Ok(Some((tuple.name().to_vec(), len)))
        })?;
        let (name, len) = found.ok_or_else(timed_out)?;
        Ok((text(py, &name)?, len))
    }
}

#[pymethods]
impl Space {
    #[new]
    fn new(py: Python<'_>, name: &str) -> PyResult<Self> {
        blocking(py, || lil::Module::join()?.space(name)).map(Self)
    }

    /// Stores the bytes of any buffer, in place of any tuple of that name.
    fn put(&self, name: Name, data: &Bound<'_, PyAny>) -> PyResult<()> {
        let source;
        let bytes = match data.cast_exact::<PyBytes>() {
            Ok(bytes) => bytes.as_bytes(),
            Err(_) => {
                source = Source::new(data)?;
                source.bytes()
            }
        };
        if bytes.len() <= SMALL_BYTES && self.0.put_at_once(&name.0, bytes) {
            return Ok(());
        }
        blocking(data.py(), || self.0.put(name, bytes)).map(drop)
    }

    /// Waits for a match, removes the oldest, and returns its name and bytes.
    #[pyo3(signature = (pattern, timeout=None))]
    fn get<'py>(
        &self,
        py: Python<'py>,
        pattern: Name,
        timeout: Option<f64>,
    ) -> PyResult<Pair<'py>> {
        self.fetch(py, &pattern, Fetch::GET, timeout)
    }

    /// Like `get`, but the tuple stays.
    #[pyo3(signature = (pattern, timeout=None))]
    fn read<'py>(
        &self,
        py: Python<'py>,
        pattern: Name,
        timeout: Option<f64>,
    ) -> PyResult<Pair<'py>> {
        self.fetch(py, &pattern, Fetch::READ, timeout)
    }

    /// Like `get`, but it fills a buffer, and returns the name and the number of bytes.
    /// A tuple that does not fit stays in the space, and raises `ValueError`.
    #[pyo3(signature = (pattern, buffer, timeout=None))]
    fn get_into<'py>(
        &self,
        pattern: Name,
        buffer: &Bound<'py, PyAny>,
        timeout: Option<f64>,
    ) -> PyResult<(Bound<'py, PyAny>, usize)> {
        self.fetch_into(&pattern, buffer, Fetch::GET, timeout)
    }

    /// Like `get_into`, but the tuple stays.
    #[pyo3(signature = (pattern, buffer, timeout=None))]
    fn read_into<'py>(
        &self,
        pattern: Name,
        buffer: &Bound<'py, PyAny>,
        timeout: Option<f64>,
    ) -> PyResult<(Bound<'py, PyAny>, usize)> {
        self.fetch_into(&pattern, buffer, Fetch::READ, timeout)
    }

    /// Puts each `(name, data)`, for about the price of one call.
    fn put_many(&self, tuples: &Bound<'_, PyAny>) -> PyResult<()> {
        let mut sources = Vec::new();
        for item in tuples.try_iter()? {
            let item = item?;
            let (name, data): (Name, Bound<'_, PyAny>) = item.extract()?;
            sources.push((name.0.into_owned(), Source::new(&data)?));
        }
        let pairs: Vec<_> = sources.iter().map(|(name, source)| (name, source.bytes())).collect();
        blocking(tuples.py(), || self.0.put_many(&pairs))
    }

    /// Waits for one match, and takes up to `count` without waiting further.
    #[pyo3(signature = (pattern, count, timeout=None))]
    fn get_many<'py>(
        &self,
        py: Python<'py>,
        pattern: Name,
        count: isize,
        timeout: Option<f64>,
    ) -> PyResult<Vec<Pair<'py>>> {
        let negative = |_| PyValueError::new_err(format!("the count {count} is negative"));
        let (count, timeout) = (count.try_into().map_err(negative)?, duration(timeout)?);
        let tuples = blocking(py, || match self.0.get_many(pattern, count, timeout)? {
            tuples if run_handlers() => self.give_back(&tuples),
            tuples => Ok(tuples),
        })?;
        if tuples.is_empty() {
            return Err(timed_out());
        }
        tuples.iter().map(|tuple| pair(py, tuple)).collect()
    }

    /// The number of tuples that match.
    fn count(&self, py: Python<'_>, pattern: Name) -> PyResult<u64> {
        blocking(py, || self.0.count(pattern))
    }

    /// The number of gets that wait for a tuple of this name.
    fn waiters(&self, py: Python<'_>, name: Name) -> PyResult<u64> {
        blocking(py, || self.0.waiters(name))
    }

    /// Discards every tuple.
    fn clear(&self, py: Python<'_>) -> PyResult<()> {
        blocking(py, || self.0.clear())
    }
}
