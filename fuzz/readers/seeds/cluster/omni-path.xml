<Report>
<LinkSummary><LinkCount>2</LinkCount>
<Link><Rate>100g</Rate>
<Port><NodeGUID>0x11</NodeGUID><PortNum>1</PortNum><NodeType>FI</NodeType><NodeDesc>n1 hfi1_0</NodeDesc></Port>
<Port><NodeGUID>0x20</NodeGUID><PortNum>1</PortNum><NodeType>SW</NodeType><NodeDesc>edge &amp; core</NodeDesc></Port>
</Link>
<Link><Rate>100g</Rate>
<Port><NodeGUID>0x12</NodeGUID><PortNum>1</PortNum><NodeType>FI</NodeType><NodeDesc>n2 hfi1_0</NodeDesc></Port>
<Port><NodeGUID>0x20</NodeGUID><PortNum>2</PortNum><NodeType>SW</NodeType><NodeDesc>edge &amp; core</NodeDesc></Port>
</Link>
</LinkSummary>
</Report>
