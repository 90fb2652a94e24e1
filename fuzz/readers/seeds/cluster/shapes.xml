<platform>
<cluster id="t" prefix="t" radical="0-5" bw="1GBps" topology="TORUS" topo_parameters="3,2"/>
<cluster id="d" prefix="d" radical="0-15" bw="1GBps" topology="DRAGONFLY" topo_parameters="2,1;2,2;2,1;2"/>
</platform>
