//! Writes the seeds of each reader into `FOLDER/NAME`, as a corpus for its fuzz target.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    let corpus = env::args().nth(1).ok_or_else(|| io::Error::other("give the folder of the corpus"))?;
    for reader in collsim_readers::READERS {
        let folder = Path::new(&corpus).join(reader.name);
        fs::create_dir_all(&folder)?;
        for (number, seed) in reader.seeds().iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed)?;
        }
    }
    Ok(())
}
