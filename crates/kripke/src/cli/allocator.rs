//! The system's allocator, with two changes: large blocks get huge pages, and having no memory is *undecided*.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kripke::Status;

const MESSAGE: &str = "undecided: the system has no more memory to give; `--memory` makes the search stop in time";

/// Whether standard output is owed an object.
static SPEAKS_JSON: AtomicBool = AtomicBool::new(false);

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

pub fn speak_json() {
    SPEAKS_JSON.store(true, Relaxed);
}

/// It must come first in `main`, while there is only one thread.
pub fn prepare() {
    // Asking for the stream gives it its buffer, while there is memory for one.
    let _ = std::io::stdout();
    // OxiDD reserves a gigabyte of stack for a worker that kripke never uses.
    // SAFETY: no other thread can be reading the environment.
    unsafe { std::env::set_var("OXIDD_STACK_SIZE", "262144") };
    // CaDiCaL allocates through C++.
    #[cfg(not(target_env = "msvc"))]
    {
        unsafe extern "C" {
            #[link_name = "_ZSt15set_new_handlerPFvvE"]
            safe fn set_new_handler(handler: extern "C" fn() -> !) -> *const ();
        }
        set_new_handler(give_up);
    }
    // A file that outgrows its limit is then an error like a full disk.
    #[cfg(unix)]
    // SAFETY: it installs no handler.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    // Left to itself, glibc keeps freed blocks of up to 32 MB, which adds a tenth to the peak.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: they only tune the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
    }
}

/// It must not allocate. Standard output already has its buffer.
#[cold]
extern "C" fn give_up() -> ! {
    static IS_LEAVING: AtomicBool = AtomicBool::new(false);
    while IS_LEAVING.swap(true, Relaxed) {
        std::thread::park();
    }
    let _ = writeln!(std::io::stderr(), "{MESSAGE}");
    if SPEAKS_JSON.load(Relaxed) {
        let _ = writeln!(std::io::stdout(), r#"{{"errors": [{{"message": "{MESSAGE}"}}]}}"#);
    }
    // SAFETY: it only ends the process. `exit` would run destructors, which may allocate.
    unsafe { libc::_exit(Status::Undecided as i32) }
}

#[inline]
fn received(block: *mut u8, _size: usize) -> *mut u8 {
    if block.is_null() {
        give_up();
    }
    // A fault for every small page takes a third of the time in which a large graph is built.
    #[cfg(target_os = "linux")]
    if _size >= 4 << 20 {
        let offset = block.addr() % 4096;
        // SAFETY: it is only advice, and changes no byte.
        unsafe { libc::madvise(block.wrapping_sub(offset).cast(), _size + offset, libc::MADV_HUGEPAGE) };
    }
    block
}

// SAFETY: every call goes to the system's allocator as it came, and every block comes back as that gave it.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that it needs.
        received(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        received(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        received(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
