mod damage;
mod disk;
mod rig;
mod simulation;
mod steps;
mod vouching;
mod workload;
