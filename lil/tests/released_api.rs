//! The API as it was released. Programs are written against it, so lines here are only ever added.
//!
//! This file stops compiling when a released item or its signature changes.
#![allow(dead_code, clippy::type_complexity, reason = "these functions only have to compile")]

use std::fmt::Debug;
use std::io::{self, BufRead, ErrorKind, Seek, Write};
use std::ops::{Deref, DerefMut, Range};
use std::time::Duration;

use lil::{
    Borrowed, ChunkSizer, Error, Fetch, File, Incoming, Module, PipeReader, PipeWriter, Pipeline,
    Put, Reply, Reserved, Result, Schedule, Space, Tuple, Watch,
};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

fn module() {
    let _: fn() -> std::result::Result<&'static Module, Error> = Module::join;
    let _: fn(&Module) -> &str = Module::name;
    let _: [fn(&Module) -> usize; 2] = [Module::rank, Module::processors];
    let _: fn(&Module) -> u32 = Module::factor;
    let _: fn(&Module) -> u64 = Module::threshold;
    let _: fn(&Module) -> &[String] = Module::args;
    let _: fn(&Module, &str) -> Result<Space> = Module::space;
    let _: fn(&Module, &str) -> Result<PipeReader> = Module::pipe_reader;
    let _: fn(&Module, &str) -> Result<PipeWriter> = Module::pipe_writer;
    let _: fn(&Module, &str, &str) -> Result<File> = Module::file;
    let _: fn(&Module) -> Result<Option<Vec<u8>>> = Module::restore;
    let _: fn(&Module, &mut [&mut File]) -> Result<Option<Vec<u8>>> = Module::restore_with;
    let _: fn(&Module, &[u8]) -> Result<()> = Module::commit;
    let _: fn(&Module, &[u8], &mut [&mut File]) -> Result<()> = Module::commit_with;
}

fn space<N: AsRef<[u8]>, V: AsRef<[u8]>>() {
    let _: fn(&Space, N, &[u8]) -> Result<Put> = Space::put;
    let _: [fn(&Space, N) -> Result<Tuple>; 2] = [Space::get, Space::read];
    let _: [fn(&Space, N) -> Result<Option<Tuple>>; 2] = [Space::try_get, Space::try_read];
    let _: [fn(&Space, N, Duration) -> Result<Option<Tuple>>; 2] =
        [Space::get_timeout, Space::read_timeout];
    let _: fn(&Space, N, Fetch) -> Result<Option<Incoming<'static>>> = Space::fetch;
    let _: fn(&Space, &[(N, V)]) -> Result<()> = Space::put_many;
    let _: fn(&Space, N, usize, Option<Duration>) -> Result<Vec<Tuple>> = Space::get_many;
    let _: [fn(&Space, N) -> Result<u64>; 2] = [Space::count, Space::waiters];
    let _: fn(&Space) -> Result<()> = Space::clear;
}

fn tuples<'a>(put: Put, Tuple { name, value }: Tuple, _: Incoming<'a>) {
    let (Put::Stored | Put::Replaced) = put;
    let _: [Vec<u8>; 2] = [name, value];
    const _: [Fetch; 2] = [Fetch::GET.without_waiting(), Fetch::READ.within(Duration::MAX)];
    let _: [fn(Fetch, usize) -> Fetch; 2] = [Fetch::fitting, Fetch::at_most];
    let _: for<'b> fn(&'b Incoming<'a>) -> &'b [u8] = Incoming::name;
    let _: fn(&Incoming<'a>) -> usize = Incoming::size;
    let _: fn(&mut Incoming<'a>, &mut [u8]) -> Result<usize> = Incoming::read_into;
    let _: fn(Incoming<'a>) -> Result<Tuple> = Incoming::into_tuple;
}

fn in_place<N: AsRef<[u8]>>() {
    let _: fn(&Space, N, Fetch) -> Result<Option<Borrowed>> = Space::borrow;
    let _: [fn(&Borrowed) -> &[u8]; 2] = [Borrowed::name, Deref::deref];
    let _: fn(&Space, usize) -> Result<Reserved> = Space::reserve;
    let _: fn(&mut Reserved) -> &mut [u8] = DerefMut::deref_mut;
    let _: fn(&mut Reserved, usize) = Reserved::truncate;
    let _: fn(Reserved, N) -> Result<Put> = Reserved::put;
}

fn typed<N, Sent, Copied, Viewed, Filled>()
where
    N: AsRef<[u8]>,
    Sent: IntoBytes + Immutable + ?Sized,
    Copied: FromBytes,
    Viewed: FromBytes + KnownLayout + Immutable + ?Sized,
    Filled: FromBytes + IntoBytes + KnownLayout + ?Sized,
{
    let _: fn(&Space, N, &Sent) -> Result<Put> = Space::put_value::<Sent>;
    let _: fn(&Tuple) -> Result<Copied> = Tuple::value_as::<Copied>;
    let _: fn(&Borrowed) -> Result<&Viewed> = Borrowed::view::<Viewed>;
    let _: fn(&mut Reserved) -> Result<&mut Filled> = Reserved::view_mut::<Filled>;
}

fn pipeline<'a, N: AsRef<[u8]>>(_: Reply<'a>) {
    let _: fn(&Space) -> Result<Pipeline> = Space::pipeline;
    let _: fn(&mut Pipeline, N, &[u8]) -> Result<u32> = Pipeline::put;
    let _: fn(&mut Pipeline, N, Fetch) -> Result<u32> = Pipeline::fetch;
    let _: fn(&mut Pipeline) -> Result<Option<(u32, Reply<'_>)>> = Pipeline::reply;
    let _: fn(Put) -> Reply<'a> = Reply::Put;
    let _: fn(Incoming<'a>) -> Reply<'a> = Reply::Tuple;
    let _: fn(String) -> Reply<'a> = Reply::Refused;
    let _: Reply<'a> = Reply::Miss;
}

fn pipes_files_and_waiting<N: AsRef<[u8]> + ?Sized>() {
    let _: fn(&PipeWriter, &[u8]) -> Result<()> = PipeWriter::send;
    let _: fn(&PipeWriter) -> Result<()> = PipeWriter::close;
    let _: fn(&PipeReader) -> Result<Option<Vec<u8>>> = PipeReader::receive;
    let _: fn(&PipeReader, Duration) -> Result<Option<Vec<u8>>> = PipeReader::receive_timeout;
    let _: fn(&PipeReader, &mut [u8]) -> Result<Option<usize>> = PipeReader::receive_into;
    let _: fn(File) -> Result<()> = File::close;
    let _: for<'a> fn(&'a Space, &'a N) -> Watch<'a> = Space::watch;
    let _: fn(&PipeReader) -> Watch<'_> = PipeReader::watch;
    let _: fn(&[Watch<'_>], Option<Duration>) -> Result<Option<usize>> = lil::wait;
}

fn schedule() {
    let _: fn(u64, u64) -> Result<Schedule> = Schedule::fixed;
    let _: [fn(u64, usize, u64) -> Result<Schedule>; 3] =
        [Schedule::auto, Schedule::guided, Schedule::trapezoid];
    let _: fn(&mut Schedule, u64, f64) = Schedule::done;
    let _: fn(usize) -> Result<ChunkSizer> = ChunkSizer::new;
    let _: fn(&mut ChunkSizer, Option<u64>) -> u64 = ChunkSizer::next;
    let _: fn(&mut ChunkSizer, u64, f64) = ChunkSizer::done;
    let _: fn(u64, usize, u32, u64) -> Result<Schedule> = Schedule::factoring;
    let _: fn(u64, &[f64], u32, u64) -> Result<Schedule> = Schedule::weighted;
    let _: fn(&str, u64, usize, u32, u64) -> Result<Schedule> = Schedule::named;
    let _: fn(&mut Schedule, usize) -> Result<Option<Range<u64>>> = Schedule::next_for;
    let _: fn(&mut Schedule) -> Option<Range<u64>> = Iterator::next;
}

fn error(error: Error) {
    let _ = [Error::NoRun, Error::NameTooLong, Error::TimedOut, Error::Inherited];
    let _: [fn(String) -> Error; 3] = [Error::Join, Error::Invalid, Error::Refused];
    let _: [fn(usize) -> Error; 2] = [Error::TooLarge, Error::NoMemory];
    let _: [fn(io::Error) -> Error; 2] = [Error::File, Error::Lost];
    fn is<T>(_: T) {}
    match error {
        Error::UnknownObject { name, known: names, .. }
        | Error::AmbiguousObject { name, candidates: names, .. } => {
            is::<(String, Vec<String>)>((name, names));
        }
        Error::WrongKind { name, found, wanted, .. } => {
            is::<(String, &'static str, &'static str)>((name, found, wanted));
        }
        Error::DoesNotFit { name, size, room, .. } => {
            is::<(Vec<u8>, usize, usize)>((name, size, room));
        }
        Error::WrongType { size, wanted, .. } => is::<(usize, &'static str)>((size, wanted)),
        _ => {}
    }
}

fn traits() {
    fn shared<T: Debug + Send + Sync>() {}
    fn cloned<T: Clone + Debug + Send + Sync>() {}
    fn copied<T: Copy + Debug + Send + Sync>() {}
    fn compared<T: Eq>() {}
    fn stream<T: BufRead + Write + Seek>() {}
    fn failure<T: std::error::Error + Send + Sync + Into<io::Error>>() {}
    shared::<(Module, File, Pipeline, Reply<'_>, Incoming<'_>, Borrowed, Reserved)>();
    cloned::<(Space, PipeReader, PipeWriter, Tuple, Schedule)>();
    copied::<(Put, Fetch, Watch<'_>)>();
    compared::<(Put, Fetch, Tuple)>();
    stream::<File>();
    failure::<Error>();
}

#[test]
fn an_error_keeps_its_kind_as_one_of_io() {
    let errors = [
        Error::File(ErrorKind::StorageFull.into()),
        Error::TimedOut,
        Error::Lost(ErrorKind::UnexpectedEof.into()),
    ];
    assert_eq!(
        errors.map(|error| io::Error::from(error).kind()),
        [ErrorKind::StorageFull, ErrorKind::TimedOut, ErrorKind::ConnectionAborted]
    );
}
